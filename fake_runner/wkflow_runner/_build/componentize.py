"""Runs componentize-py, which imports the sources in its own Python and snapshots the memory."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import wasmtime

from wkflow_runner._build.bundle import LIBRARIES
from wkflow_runner._build.findings import BuildError, Place, refusal
from wkflow_runner._build.modules import Module

_HERE = Path(__file__).parent
_NATIVE_MODULES = sorted(_HERE.glob("*.wat"))
INPUTS = (Path(__file__), *_NATIVE_MODULES, *sorted((_HERE / "wit").rglob("*.wit")))
"""The files besides the sources that decide what is built."""

_ENTRY = """
import os, sys
folder = os.path.dirname(__file__)
sys.path.insert(sys.path.index(folder) + 1, os.path.join(folder, "{libraries}"))
from {entry} import *
"""
_COMPONENTIZE_PY = "import componentize_py; componentize_py.script()"

# From the component model's binary format.
_PREAMBLE_BYTES = 8
_EXPORT_SECTION = 11
_EXPORT_OF_INIT = b"\x01\x00\x07exports\x05"  # One export, named "exports", which is an instance.
_SECTION_OF_AN_EMPTY_INSTANCE = b"\x05\x03\x01\x01\x00"


def componentize(
    world: str, entry: str, files: Mapping[str, bytes], modules: Mapping[str, Module]
) -> bytes:
    with tempfile.TemporaryDirectory(prefix="wkflow-build-") as scratch:
        sources, wasm = Path(scratch, "sources"), Path(scratch, "component.wasm")
        for name, content in files.items():
            (sources / name).parent.mkdir(parents=True, exist_ok=True)
            (sources / name).write_bytes(content)
        (sources / "wkflow_entry.py").write_text(_ENTRY.format(libraries=LIBRARIES, entry=entry))
        for file in _NATIVE_MODULES:
            library = wasmtime.wat2wasm(file.read_text())
            (sources / f"{file.stem}.cpython-314-wasm32-wasi.so").write_bytes(library)
        # Given no environment of its own, it would search all of the builder's packages.
        Path(scratch, "empty/lib/site-packages").mkdir(parents=True)
        env = os.environ | {"VIRTUAL_ENV": str(Path(scratch, "empty")), "RUST_BACKTRACE": "0"}

        target = ["-q", "-d", str(_HERE / "wit"), "-w", world]
        # Left alone, its name would differ between the two worlds.
        target += ["--import-interface-name", "wasi:http/types@0.2.12=wasi_http_types"]
        app = ["componentize", "-p", str(sources), "wkflow_entry", "-o", str(wasm)]
        command = [sys.executable, "-c", _COMPONENTIZE_PY, *target, *app]
        done = subprocess.run(command, env=env, cwd=scratch, capture_output=True)
        if done.returncode != 0:
            raise BuildError(
                _explain((done.stdout + done.stderr).decode(errors="replace"), modules)
            )
        return _without_init_export(wasm.read_bytes())


def _explain(output: str, modules: Mapping[str, Module]) -> str:
    findings = []
    for reported in re.findall(r"^wkflow-refusal (.*)$", output, re.M):  # By `_guest.loading`.
        frames, text = json.loads(reported)
        places = [
            str(Place(module.name, module.file, line))
            for path, line in frames
            if (module := modules.get(path)) and module.file and module.top != "wkflow_runner"
        ]
        *outer, last = list(dict.fromkeys(places)) or ["the workflow's module"]
        findings.append("".join([f"{last}: {text}", *(f"\n    from {one}" for one in outer[::-1])]))
    return refusal(findings) if findings else f"componentize-py failed:\n{output.strip()}"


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
