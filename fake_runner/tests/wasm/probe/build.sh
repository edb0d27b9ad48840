#!/bin/sh
set -eu
here=$(dirname "$0")
examples=$here/../../../../examples/actors

"$examples/wit.sh" wit
cp "$here/probe.js" "$examples/orders/http.js" "$examples/orders/sql.js" .
jco componentize probe.js --wit wit --world-name actor \
    --backend quickjs --backend-qjs-disable-async -o probe.wasm
