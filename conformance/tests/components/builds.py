"""The components of these tests, each made by its own build.sh and then cached."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from conformance.drivers.wasm.cache import ROOT, cached

_C_CLIENT = ("c/include", "c/src", "examples/actors/componentize.sh")

# What goes into every component of a language, and how to ask each of its tools for its version.
_SOURCES = {
    "python": ("python/wkflow", "python/wasmkeep"),
    "c": _C_CLIENT,
    "zig": (*_C_CLIENT, "zig/build.zig", "zig/build.zig.zon", "zig/src"),
}
_TOOLS = {
    "python": ("componentize-py --version",),
    "c": ("zig version", "jco --version"),
    "zig": ("zig version", "jco --version"),
}

LANGUAGES = tuple(_SOURCES)


def build(language, folder, world):
    """The component that a folder's build.sh writes for a world. Paths are from the root."""
    product = Path(world).with_suffix(".wasm").name

    def make(kept):
        with tempfile.TemporaryDirectory() as work:
            subprocess.run([ROOT / folder / "build.sh"], cwd=work, check=True)
            shutil.move(Path(work, product), kept)

    sources = [ROOT / path for path in (folder, world, "wit/actor.wit", *_SOURCES[language])]
    versions = map(_output_of, _TOOLS[language])
    return cached(folder.replace("/", "-"), [*sources, *versions], make) / product


def example(language):
    return build(language, f"examples/actors/{language}", "examples/actors/checkout.wit")


@functools.cache
def _output_of(command):
    return subprocess.check_output(command.split(), text=True)
