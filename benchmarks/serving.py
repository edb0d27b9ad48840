"""A process that serves our side's workflows."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.stage import ROOT, StageError
from benchmarks.workflows import WORKFLOWS
from wkflow import Client


class Served(NamedTuple):
    url: str
    pid: int

    def client(self, class_name: str) -> Client:
        return Client(class_name, url=self.url, token="")


@contextmanager
def served(db: Path, order: Path | None = None) -> Iterator[Served]:
    """``wkflow-runner serve``, on a file with full sync. ``order`` is that class's component."""
    program = Path(sys.executable).with_name("wkflow-runner")
    sources = {name: f"benchmarks.workflows:{name}" for name in WORKFLOWS}
    if order:
        sources["order"] = str(order)
    classes = [f"{name}={source}" for name, source in sources.items()]
    options = ["--port=0", f"--db={db}", "--token=", "--quiet"]
    command = [str(program), "serve", *classes, *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            url = process.stdout.readline().removeprefix("listening on ").strip()
            if not url:
                raise StageError("wkflow-runner did not start")
            yield Served(url, process.pid)
        finally:
            process.terminate()
