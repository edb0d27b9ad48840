#!/bin/sh
set -eu
here=$(dirname "$0")
root=$here/../../../..

componentize-py -d "$root/wit/actor.wit" -d "$here/renamed.wit" -w wkflow:test/renamed \
    --world-module shop componentize app -p "$here" -p "$root/python" -o renamed.wasm
