#!/bin/sh
# Writes checkout.wasm in the current folder. Needs zig, as a C compiler, and jco.
set -eu
here=$(dirname "$0")
wkflow=$here/../../..

zig cc --target=wasm32-wasi -mexec-model=reactor -Os -s -Wall -Wextra -Werror \
    -I "$wkflow/c/include/wkflow" "$wkflow"/c/src/*.c \
    "$here/checkout.c" "$here/../bindings/actor.c" -o core.wasm
"$here/../componentize.sh" core.wasm actor reactor checkout.wasm
