#!/bin/sh
# Fills a folder with the world `actor` and the WASI packages that it uses, which jco carries.
#
#     wit.sh FOLDER
set -eu
wkflow=$(dirname "$0")/../..
: "${WASI_WIT:=$wkflow/.venv/tools/jco/node_modules/@bytecodealliance/jco/lib/wit/builtin/0.2.12}"

mkdir -p "$1"
cp -R "$WASI_WIT" "$1/deps"
cp "$wkflow"/wit/*.wit "$1"
