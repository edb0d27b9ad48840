"""A runner with many waiting instances, against one with a hundredth as many."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks import usage
from benchmarks.databases import filled
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.serving import served
from benchmarks.stage import Stage
from benchmarks.systems.contestants import TEMPORAL_IN_MEMORY
from benchmarks.systems.load import MEMORY
from benchmarks.timing import expect, medians_in_turn
from benchmarks.workflows import WORKFLOWS
from wkflow import Client
from wkflow_runner import Runner

_STATUS_TIME = "µs a status of a random instance, in process"
_RESTART_TIME = "ms from a restart to the first answer"
_IDLE_CPU = "ms of CPU a second while idle"

_FEW, _MANY = "1,000 waiting", "100,000 waiting"
_STARTED = "100,000 waiting, in the process that started them"
_NO_CPU_MS = 0.1

_random = random.Random(0)


def _trial(stage: Stage) -> Iterator[Sample]:
    counts = {_FEW: stage.sizes.instances // 100, _MANY: stage.sizes.instances}
    files = {subject: filled(stage, "order", n, b"tea") for subject, n in counts.items()}

    with ExitStack() as runners:
        works = {}
        for subject, file in files.items():
            runner = runners.enter_context(Runner(WORKFLOWS, db=file.path))
            works[subject] = partial(_any_status, runner.client("order"), counts[subject])
        for subject, seconds in medians_in_turn(works, 5 * stage.sizes.calls).items():
            yield Sample(_STATUS_TIME, subject, seconds * 1e6)

    for subject, file in files.items():
        began = time.perf_counter()
        with served(file.path) as server, server.client("order") as orders:
            _any_status(orders, counts[subject])
            yield Sample(_RESTART_TIME, subject, (time.perf_counter() - began) * 1000)
            for _ in range(stage.sizes.calls):
                _any_status(orders, counts[subject])
            yield Sample(_IDLE_CPU, subject, usage.idle_cpu(server.pid, stage.sizes.seconds))
            yield Sample(MEMORY, subject, usage.peak_mib(server.pid))
    yield Sample(MEMORY, _STARTED, files[_MANY].peak_mib)


def _any_status(orders: Client, count: int) -> None:
    expect(orders.status(str(_random.randrange(count))).state, "waiting")


def _checks(figures: Figures) -> Iterator[Check]:
    status, restart, memory = figures[_STATUS_TIME], figures[_RESTART_TIME], figures[MEMORY]
    most = max(memory[_MANY], memory[_STARTED], key=lambda series: series.median)
    yield Check(f"{_MANY}: status, over 1,000", status[_MANY] / status[_FEW], "at most", 1.5)
    yield Check(f"{_MANY}: restart, over 1,000", restart[_MANY] / restart[_FEW], "at most", 2)
    yield Check(f"{_MANY}: MiB", most, "at most", 150)
    yield Check(f"{_MANY}: {_IDLE_CPU}", figures[_IDLE_CPU][_MANY], "at most", _NO_CPU_MS)


IDLE = Row(
    "100,000 waiting instances against 1,000",
    (_trial, TEMPORAL_IN_MEMORY),
    (_STATUS_TIME, _RESTART_TIME, _IDLE_CPU, MEMORY),
    _checks,
)
