#!/bin/sh
# Writes c.wasm in the folder $1.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..
cd "$1"

zig cc --target=wasm32-wasi -std=c11 -Os -s -Wall -Wextra -Wpedantic -Wconversion -Werror \
    -I "$root/c/include/wkflow" "$root"/c/src/*.c "$here/driver.c" -o core.wasm
"$root/examples/actors/componentize.sh" core.wasm "$here/../wasm/command.wit" command c.wasm
