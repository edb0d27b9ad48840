"""Builds an example actor, or finds it in the cache: ``python -m examples.actors.build orders``.

It prints the component's path. Each example is made by its own build.sh.
"""

from __future__ import annotations

import argparse
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance.drivers.wasm.cache import ROOT, cached

_SHARED = ("wit", "examples/actors/wit.sh")
_C_CLIENT = ("c/include", "c/src", "examples/actors/componentize.sh", "examples/actors/bindings")

# What goes into every component of a language, and how to ask each of its tools for its version.
_SOURCES = {
    "javascript": ("examples/actors/orders",),
    "python": ("python/wkflow", "python/wasmkeep"),
    "c": _C_CLIENT,
    "zig": (*_C_CLIENT, "zig/build.zig", "zig/build.zig.zon", "zig/src"),
}
_TOOLS = {
    "javascript": ("jco --version",),
    "python": ("componentize-py --version",),
    "c": ("zig version", "jco --version"),
    "zig": ("zig version", "jco --version"),
}
EXAMPLES = {"orders": "javascript", "python": "python", "c": "c", "zig": "zig"}

_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])


@functools.cache
def build(language: str, folder: str) -> Path:
    """The one component that a folder's build.sh writes. Paths are from the root."""

    def make(kept: Path) -> None:
        with tempfile.TemporaryDirectory() as work:
            script, env = ROOT / folder / "build.sh", os.environ | {"PATH": _PATH}
            subprocess.run([script], cwd=work, env=env, stdout=2, check=True)
            [product] = set(Path(work).glob("*.wasm")) - {Path(work, "core.wasm")}
            shutil.move(product, kept)

    sources = [ROOT / path for path in (folder, *_SHARED, *_SOURCES[language])]
    versions = map(_output_of, _TOOLS[language])
    return next(cached(folder.replace("/", "-"), [*sources, *versions], make).glob("*.wasm"))


def example(name: str) -> Path:
    return build(EXAMPLES[name], f"examples/actors/{name}")


@functools.cache
def _output_of(command: str) -> str:
    return subprocess.check_output(command.split(), env=os.environ | {"PATH": _PATH}, text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m examples.actors.build", description=__doc__)
    parser.add_argument("name", choices=EXAMPLES)
    print(example(parser.parse_args().name))
