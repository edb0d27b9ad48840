"""The files that ``--json``, ``--junit``, ``--markdown`` and ``--html`` ask for."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from wkflow_conformance._files import InputError
from wkflow_conformance._reports import files, page
from wkflow_conformance._results import Matrix

_FORMATS: dict[str, Callable[[Matrix], str]] = {
    "json": files.to_json,
    "junit": files.to_junit,
    "markdown": files.to_markdown,
    "html": page.to_html,
}


class ReportFiles:
    """Empties them at once: a wrong path shows early, and no earlier pass stands for this run."""

    def __init__(self, arguments: Namespace) -> None:
        self._paths: dict[str, Path] = {
            name: path for name in _FORMATS if (path := vars(arguments)[name])
        }
        lists = [Path(text.partition("=")[2]) for text in vars(arguments).get("known_failing", [])]
        taken = {path.resolve() for path in [*arguments.cases, *arguments.manifest, *lists]}
        for name, path in self._paths.items():
            if path.resolve() in taken:
                raise InputError(f"--{name} would overwrite {path}, which another option names")
            taken.add(path.resolve())
        for path in self._paths.values():
            _write(path, "")

    def write(self, matrix: Matrix) -> None:
        """One that cannot be written does not cost the others."""
        with contextlib.ExitStack() as writes:
            for name, path in self._paths.items():
                writes.callback(_write, path, _FORMATS[name](matrix))


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
