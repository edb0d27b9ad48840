#!/bin/sh
# Writes zig.wasm in the folder $1, from the source of the native driver.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..
cd "$1"

zig build --build-file "$here/../zig/build.zig" -Dtarget=wasm32-wasi --release=small \
    --prefix "$PWD" --cache-dir "$PWD/cache"
"$root/examples/actors/componentize.sh" bin/driver.wasm "$here/../wasm/command.wit" command zig.wasm
