#!/bin/sh
set -eu
here=$(dirname "$0")

jco componentize "$here/echo.js" --wit "$here/echo.wit" \
    --backend quickjs --backend-qjs-disable-async -o echo.wasm
