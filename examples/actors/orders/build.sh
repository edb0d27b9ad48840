#!/bin/sh
# Writes orders.wasm in the current folder. Needs jco.
set -eu
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$here/../wit.sh" "$work/wit"
jco componentize "$here/orders.js" --wit "$work/wit" --world-name actor \
    --backend quickjs --backend-qjs-disable-async -o orders.wasm
