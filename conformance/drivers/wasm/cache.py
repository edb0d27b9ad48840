"""Builds that are kept under build/components/, by the content of what went into them."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = ROOT / "build" / "components"

_BY_PRODUCTS = frozenset({"__pycache__", ".zig-cache", "zig-out", "zig-pkg"})
_BUILDS_KEPT = 4  # Of each name. A Python component and its machine code take some 60 MB.


def cached(name: str, inputs: Iterable[Path | str], make: Callable[[Path], object]) -> Path:
    """Return the folder that ``make`` fills, calling it only if these inputs are new.

    An input is a file, a folder, or a string such as a tool's version. Of the processes that want
    one build at the same time, one makes it and the others wait. A build that fails or is killed
    leaves nothing that a later one would take for finished.
    """
    home = CACHE / name
    folder = home / _digest(inputs)
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            unfinished = home / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            make(unfinished)
            unfinished.rename(folder)
        folder.touch()
        builds = sorted(filter(Path.is_dir, home.iterdir()), key=lambda old: old.stat().st_mtime)
        for old in builds[:-_BUILDS_KEPT]:
            shutil.rmtree(old)
    return folder


def _digest(inputs: Iterable[Path | str]) -> str:
    digest = hashlib.sha256()
    for input in inputs:
        for part in [input.encode()] if isinstance(input, str) else _names_and_contents(input):
            digest.update(len(part).to_bytes(8, "big"))
            digest.update(part)
    return digest.hexdigest()[:20]


def _names_and_contents(path: Path) -> Iterator[bytes]:
    yield path.name.encode()
    if not path.is_dir():
        yield path.read_bytes()
        return
    for child in sorted(path.iterdir()):
        if child.name not in _BY_PRODUCTS:
            yield from _names_and_contents(child)
    yield b"/"
