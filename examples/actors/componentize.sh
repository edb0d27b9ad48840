#!/bin/sh
# Turns a core WebAssembly module, as C and Zig compilers make them, into a component.
#
#     componentize.sh CORE.wasm actor|WORLD.wit reactor|command COMPONENT.wasm
set -eu
core=$1 world=$2 model=$3 component=$4
here=$(dirname "$0")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [ "$world" = actor ]; then
    "$here/wit.sh" "$work/wit"
else
    # jco looks for the packages that a world uses in a deps folder beside it.
    mkdir -p "$work/wit/deps"
    cp "$world" "$work/wit/"
    cp "$here/../../wit/actor.wit" "$work/wit/deps/"
fi

jco embed "$core" --wit "$work/wit" -o "$work/typed.wasm"
jco new "$work/typed.wasm" "--wasi-$model" -o "$component"
