"""Where a module's files are, and which installed distribution they belong to."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.metadata
import importlib.util
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_NOT_BUNDLED = (".pyc", ".pyi", ".so", ".pyd", ".dylib", ".wasm")


class Module(NamedTuple):
    name: str
    file: Path | None
    """``None`` for a namespace package."""
    folders: tuple[Path, ...] = ()
    """Where a package's modules are."""

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]

    @property
    def is_native(self) -> bool:
        return self.file is not None and self.file.suffix != ".py"

    @property
    def bundled_as(self) -> str:
        return self.name.replace(".", "/") + ("/__init__.py" if self.folders else ".py")

    def contents(self) -> Iterator[tuple[str, Path]]:
        """All of a package's files, which it may import or read in ways that no scan finds."""
        for folder in self.folders:
            for file in files_in(folder, "**/*"):
                yield f"{self.name.replace('.', '/')}/{file.as_posix()}", folder / file


def files_in(folder: Path, pattern: str) -> Iterator[Path]:
    """Those that could go into a component, by their paths from the folder."""
    for file in folder.glob(pattern):
        inside = file.relative_to(folder)
        hidden = any(part.startswith(".") for part in inside.parts)
        if file.is_file() and file.suffix not in _NOT_BUNDLED and not hidden:
            yield inside


def find_module(name: str) -> Module | None:
    """Imports nothing. A source file wins over native code, where a package ships both."""
    parent_name, _, last = name.rpartition(".")
    if not parent_name:
        spec = importlib.util.find_spec(name)
        if spec is None:
            return None
        folders = tuple(map(Path, spec.submodule_search_locations or ()))
        file = Path(spec.origin) if spec.origin else None
        source = file and file.with_name(f"{file.name.partition('.')[0]}.py")
        return Module(name, source if source and source.is_file() else file, folders)

    parent = find_module(parent_name)
    paths = [folder / last for folder in parent.folders] if parent else []
    for suffix in (".py", *importlib.machinery.EXTENSION_SUFFIXES):
        for path in paths:
            if (file := path / f"__init__{suffix}").is_file():
                return Module(name, file, (path,))
            if (file := path.with_name(last + suffix)).is_file():
                return Module(name, file)
    folders = tuple(filter(Path.is_dir, paths))
    return Module(name, None, folders) if folders else None


class Installed:
    """The installed distributions, by the top-level modules that they provide."""

    @functools.cached_property
    def _by_top(self) -> dict[str, list[importlib.metadata.Distribution]]:
        found: dict[str, list[importlib.metadata.Distribution]] = {}
        for distribution in importlib.metadata.distributions():
            for top in set(re.findall(r"^\w+", distribution.read_text("RECORD") or "", re.M)):
                found.setdefault(top, []).append(distribution)
        return found

    def requires(self, top: str, other_top: str) -> bool:
        """Whether installing the one, with no extra, installs the other."""
        required = {
            _normal(re.split(r"[^\w.-]", line)[0])
            for distribution in self._by_top.get(top, ())
            for line in distribution.requires or ()
            if "extra" not in line.partition(";")[2]
        }
        return any(_normal(other.name) in required for other in self._by_top.get(other_top, ()))

    def metadata(self, top: str) -> Iterator[tuple[str, bytes]]:
        """Many packages look their own version up as they are imported."""
        return map(_metadata, self._by_top.get(top, ()))

    def metadata_named(self, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """The same by the distributions' own names, as an editable one lists no modules."""
        wanted = set(map(_normal, names))
        for each in importlib.metadata.distributions():
            if (name := _normal(each.name or "")) and name in wanted:
                wanted.remove(name)
                yield _metadata(each)


def _metadata(distribution: importlib.metadata.Distribution) -> tuple[str, bytes]:
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    return f"{_normal(distribution.name)}-{distribution.version}.dist-info/METADATA", text.encode()


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
