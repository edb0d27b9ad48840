"""Database files that hold many instances or long histories. Each is built once in a run."""

from __future__ import annotations

import functools
import multiprocessing
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import usage
from benchmarks.stage import Stage
from benchmarks.timing import expect
from benchmarks.workflows import WORKFLOWS
from wkflow_runner import Runner


class Filled(NamedTuple):
    path: Path
    peak_mib: float
    """Of the process that started and ran every instance."""

    def copy(self, stage: Stage) -> Path:
        return Path(shutil.copy(self.path, stage.new_folder()))


@functools.cache
def filled(
    stage: Stage, class_name: str, count: int, input: bytes, at_ms: int | None = None
) -> Filled:
    """Instances with the ids 0 to ``count`` - 1, which all wait, started now or at ``at_ms``."""
    path = stage.new_folder() / "runner.db"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return Filled(path, fresh.submit(_fill, path, class_name, count, input, at_ms).result())


def _fill(path: Path, class_name: str, count: int, input: bytes, at_ms: int | None) -> float:
    # Filling is not what is timed, and on a disk its syncs would take minutes.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        draft = Path(memory, path.name)
        now = at_ms or int(time.time() * 1000)
        with Runner(WORKFLOWS, db=draft, clock="manual", now=now) as runner:
            client = runner.client(class_name)
            for id in range(count):
                client.start(str(id), input)
            expect(runner.counts()[class_name], {"waiting": count})
        shutil.copy(draft, path)
    return usage.peak_mib(os.getpid())
