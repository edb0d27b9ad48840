"""The files that were built into a component, served from memory, since a host gives it none.

A library that finds its data missing often goes on with a default, and so gives a wrong result.
"""

from __future__ import annotations

import builtins
import errno
import importlib.machinery
import importlib.util
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

MAX_BYTES = 16 * 2**20


class Files:
    """Until `take_over` is called, the build's real files show through.

    ``unnamed`` are the empty files that stand for those of the user's which were left out.
    """

    def __init__(self, unnamed: Iterable[str]) -> None:
        self._unnamed = set(map(_absolute, unnamed))
        self._contents: dict[str, bytes | None] = {}
        """By absolute path. ``None`` stands for a file that there was no room for."""
        self._folders: dict[str, set[str]] = {}
        self._has_taken_over = False

    def install(self) -> None:
        """Call it before the user's modules are imported, which may keep these functions."""
        vars(builtins)["open"] = vars(io)["open"] = self._switch(io.open, self._open)
        for name in ("stat", "lstat"):
            vars(os)[name] = self._switch(vars(os)[name], self._stat)
        vars(os)["listdir"] = self._switch(os.listdir, self._list)
        vars(os)["access"] = self._switch(os.access, self._access)
        for name in ("open", "scandir"):
            vars(os)[name] = self._switch(vars(os)[name], self._refuse)

    def keep(self, files: list[Path]) -> None:
        """Read these, but for the modules that are loaded. The smallest come first."""
        for file in files:
            for path in (file, *file.parents[:-1]):
                self._folders.setdefault(str(path.parent), set()).add(path.name)
        loaded = {vars(module).get("__file__") for module in list(sys.modules.values()) if module}
        room = MAX_BYTES
        wanted = map(Path, set(map(str, files)) - loaded - self._unnamed)
        for size, file in sorted((file.stat().st_size, file) for file in wanted):
            room -= size
            self._contents[str(file)] = file.read_bytes() if room >= 0 else None

    def take_over(self) -> None:
        self._has_taken_over = True
        loader: Any = importlib.machinery.SourceFileLoader
        loader.get_data = lambda _, path: self._read(path)
        sys.meta_path.append(self)

    def find_spec(
        self, name: str, path: Iterable[str] | None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        """Find a module whose name a library computes, which the build could not foresee."""
        for folder in sys.path if path is None else path:
            stem = f"{folder}/{name.rpartition('.')[2]}"
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if file in self._contents:
                    return importlib.util.spec_from_file_location(name, file)
        return None

    def _switch(self, real: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
        def either(*args: Any, **options: Any) -> Any:
            path = args[0] if args else "."
            is_ours = isinstance(path, str | bytes | os.PathLike) and (
                self._has_taken_over or _absolute(path) in self._unnamed
            )
            return (ours if is_ours else real)(*args, **options)

        return staticmethod(either)  # As the built-in does, it stays unbound inside a class.

    def _read(self, file: Any) -> bytes:
        path = _absolute(file)
        # An OSError would pass for a file that does not exist, so one that was left out gives none.
        if path in self._unnamed:
            raise RuntimeError(
                f"{path} was left out of the component, because no module names it: write its "
                "name out in full, or put it in a package"
            )
        if path not in self._contents:
            text = "a component has only the files that were built into it"
            raise FileNotFoundError(errno.ENOENT, text, os.fspath(file))
        if (content := self._contents[path]) is None:
            raise RuntimeError(
                f"{path} was left out of the component, which holds {MAX_BYTES // 2**20} MiB of "
                "files: read it while its module is imported, or run the workflow on workers"
            )
        return content

    def _open(
        self,
        file: Any,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        **_: object,
    ) -> io.IOBase:
        if set(mode) - set("rbt"):
            raise OSError(errno.EROFS, "a component cannot write a file", os.fspath(file))
        data = io.BytesIO(self._read(file))
        data.name = os.fspath(file)
        return data if "b" in mode else io.TextIOWrapper(data, encoding or "utf-8", errors, newline)

    def _stat(self, path: Any, **_: object) -> os.stat_result:
        is_folder = _absolute(path) in self._folders
        mode, size = (stat.S_IFDIR, 0) if is_folder else (stat.S_IFREG, len(self._read(path)))
        return os.stat_result((mode | 0o555, 0, 0, 1, 0, 0, size, 0, 0, 0))

    def _list(self, path: Any = ".") -> list[str]:
        self._stat(path)
        return sorted(self._folders.get(_absolute(path), ()))

    def _access(self, path: Any, mode: int, **_: object) -> bool:
        return not mode & os.W_OK and Path(os.fsdecode(path)).exists()

    def _refuse(self, path: Any = ".", *_: object, **__: object) -> None:
        self._stat(path)
        raise RuntimeError(f"a component can reach {path} only with open() and os.listdir()")


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (it must not look at the files)
