#!/bin/sh
# Writes checkout.wasm in the current folder. Needs zig and jco.
set -eu
here=$(dirname "$0")

zig build --build-file "$here/build.zig" --prefix "$PWD/zig-out" --cache-dir "$PWD/.zig-cache"
"$here/../componentize.sh" zig-out/bin/core.wasm actor reactor checkout.wasm
