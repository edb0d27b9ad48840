"""A process that serves our side's workflows."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.stage import ROOT, StageError
from benchmarks.workflows import WORKFLOWS
from examples.actors.build import build
from wkflow import Client


class Served(NamedTuple):
    url: str
    pid: int
    token: str

    def client(self, class_name: str) -> Client:
        return Client(class_name, url=self.url, token=self.token)


def order_component() -> Path:
    """The order in JavaScript."""
    return build("javascript", "benchmarks/programs/component")


def served(
    db: Path, order: Path | None = None, *, production: bool = False
) -> AbstractContextManager[Served]:
    """``wkflow-runner serve``, on a file with full sync. ``order`` is that class's component."""
    sources = {name: f"benchmarks.workflows:{name}" for name in WORKFLOWS}
    if order:
        sources["order"] = str(order)
    arguments = [*(f"{name}={source}" for name, source in sources.items()), f"--db={db}"]
    return serve(*arguments, "--production", token="bench") if production else serve(*arguments)


def serve(
    *arguments: str, open_files: int | None = None, token: str = ""
) -> AbstractContextManager[Served]:
    return listening("serve", *arguments, env={"WKFLOW_TOKEN": token}, open_files=open_files)


@contextmanager
def listening(
    *arguments: str, env: Mapping[str, str], open_files: int | None = None
) -> Iterator[Served]:
    """A command of ``wkflow-runner`` that listens on a port."""
    program = Path(sys.executable).with_name("wkflow-runner")
    command = [str(program), *arguments, "--port=0", "--quiet"]
    if open_files:
        command = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", *command]
    with subprocess.Popen(
        command, cwd=ROOT, env={**os.environ, **env}, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout is not None
        try:
            url = process.stdout.readline().removeprefix("listening on ").strip()
            if not url:
                raise StageError("wkflow-runner did not start")
            yield Served(url, process.pid, env.get("WKFLOW_TOKEN", ""))
        finally:
            process.terminate()
