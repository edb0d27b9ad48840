#!/bin/sh
# Writes checkout.wasm in the current folder. Needs componentize-py.
set -eu
here=$(dirname "$0")
wkflow=$here/../../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$here/../wit.sh" "$work/wit"
componentize-py -d "$work/wit" -w actor \
    componentize app -p "$here" -p "$wkflow/python" -o checkout.wasm
