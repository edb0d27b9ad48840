#!/bin/sh
# Writes checkout.wasm in the current folder. Needs componentize-py.
set -eu
here=$(dirname "$0")
wkflow=$here/../../..

componentize-py -d "$wkflow/wit/actor.wit" -d "$here/../checkout.wit" -w example:shop/checkout \
    componentize app -p "$here" -p "$wkflow/python" -o checkout.wasm
