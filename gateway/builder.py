"""Builds the gateway component into build/gateway/. Run it through ``gateway/build``."""

from __future__ import annotations

import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from conformance.drivers.wasm.cache import ROOT, cached

OUTPUT = ROOT / "build" / "gateway" / "gateway.wasm"

_WORLD = ROOT / "gateway" / "front.wit"
_ACTOR_WIT = ROOT / "wit"
_WASI_WIT = ROOT / ".venv/tools/jco/node_modules/@bytecodealliance/jco/lib/wit/builtin/0.2.12"
_PACKAGES = {"gateway/component": ROOT / "gateway/component", "wkflow": ROOT / "python/wkflow"}

# From the component model's binary format.
_PREAMBLE_BYTES = 8
_EXPORT_SECTION = 11
_EXPORT_OF_INIT = b"\x01\x00\x07exports\x05"  # One export, named "exports", which is an instance.
_SECTION_OF_AN_EMPTY_INSTANCE = b"\x05\x03\x01\x01\x00"


def build() -> Path:
    """The component for the present sources, built unless the cache has it."""
    if not _WASI_WIT.is_dir():
        raise SystemExit("WASI's WIT files are missing: run scripts/setup jco")
    inputs = [Path(__file__), _WORLD, _ACTOR_WIT, _WASI_WIT, *_PACKAGES.values()]
    return cached("gateway", [*inputs, version("componentize-py")], _build_into) / OUTPUT.name


def _build_into(folder: Path) -> None:
    wasm = folder / OUTPUT.name
    with tempfile.TemporaryDirectory() as scratch:
        wit, sources = Path(scratch, "wit"), Path(scratch, "sources")
        shutil.copytree(_WASI_WIT, wit / "deps")
        shutil.copytree(_ACTOR_WIT, wit / "deps" / "wasmkeep-actor")
        shutil.copy(_WORLD, wit)
        for name, package in _PACKAGES.items():
            shutil.copytree(package, sources / name)
        tool = Path(sysconfig.get_path("scripts"), "componentize-py")
        app = ["-p", str(sources), "gateway.component.handler"]
        subprocess.run([tool, "-q", "-d", wit, "componentize", *app, "-o", wasm], check=True)
    wasm.write_bytes(_without_init_export(wasm.read_bytes()))


def _without_init_export(component: bytes) -> bytes:
    """Drop the export by which componentize-py set the interpreter up: a front has only one.

    An exported instance takes an index, so an empty instance takes its place and no other moves.
    """
    for start, contents, end in _sections(component):
        if component[start] == _EXPORT_SECTION and component.startswith(_EXPORT_OF_INIT, contents):
            return component[:start] + _SECTION_OF_AN_EMPTY_INSTANCE + component[end:]
    return component


def _sections(component: bytes) -> Iterator[tuple[int, int, int]]:
    """Where each section starts, where its contents start, and where it ends."""
    start = _PREAMBLE_BYTES
    while start < len(component):
        contents, size, shift, more = start + 1, 0, 0, True
        while more:  # LEB128
            size |= (component[contents] & 0x7F) << shift
            more = component[contents] >= 0x80
            contents, shift = contents + 1, shift + 7
        yield start, contents, contents + size
        start = contents + size


if __name__ == "__main__":
    OUTPUT.parent.mkdir(parents=True, exist_ok=True)
    print(shutil.copyfile(build(), OUTPUT))
