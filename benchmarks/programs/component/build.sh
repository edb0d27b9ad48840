#!/bin/sh
# Writes order.wasm in the current folder. Needs jco.
set -eu
here=$(dirname "$0")
examples=$here/../../../examples/actors

"$examples/wit.sh" wit
cp "$here/order.js" "$examples/orders/http.js" "$examples/orders/sql.js" \
    "$examples/orders/workflow.js" .
jco componentize order.js --wit wit --world-name actor \
    --backend quickjs --backend-qjs-disable-async -o order.wasm
