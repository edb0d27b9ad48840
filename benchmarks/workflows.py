"""Our side's workflows, and a process that serves them."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.stage import ROOT, StageError
from wkflow import Client
from wkflow_runner import Run

_WEEK_MS = 7 * 86_400_000


def order(wf: Run, item: bytes) -> str:
    reserved = wf.step("reserve", lambda: f"reserved {item.decode()}")
    approver = wf.wait_for_event("approved", _WEEK_MS) or b""
    return wf.step("charge", lambda: f"{reserved} for {approver.decode()}")


def steps(wf: Run, count: bytes) -> str:
    last = ""
    for number in range(int(count)):
        last = wf.step(f"step-{number}", lambda: f"result {number}")  # noqa: B023
    return last


def replays(wf: Run, count: bytes) -> None:
    """Never ends, so that each event makes it replay its steps."""
    steps(wf, count)
    while True:
        wf.wait_for_event("again")


def echo(wf: Run, input: bytes) -> bytes:
    """Gives back as much of its input as a status can hold."""
    wf.wait_for_event("again")
    return input[:-64]


WORKFLOWS = {function.__name__: function for function in (order, steps, replays, echo)}


class Served(NamedTuple):
    url: str
    pid: int

    def client(self, class_name: str) -> Client:
        return Client(class_name, url=self.url, token="")


@contextmanager
def served(db: Path) -> Iterator[Served]:
    """``wkflow-runner serve``, on a file with full sync."""
    program = Path(sys.executable).with_name("wkflow-runner")
    classes = [f"{name}={__name__}:{name}" for name in WORKFLOWS]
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
