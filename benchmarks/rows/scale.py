"""Ten times the children, items, retries, sleeps or backlog: at most fifteen times the CPU."""

from __future__ import annotations

import logging
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import usage
from benchmarks.databases import filled
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.stage import Stage
from benchmarks.timing import expect, medians_in_turn, seconds_of
from benchmarks.workflows import WORKFLOWS
from wkflow import Client
from wkflow_runner import Runner

_CPU = "CPU seconds, by size"
_MEMORY = "Peak MiB, by size"
_OVERLAP = "ms for items of 100 ms"
_BACKLOG = "While a backlog is worked off"
_WAKE_UP = "ms a wake-up, by the size of the record"

_TENTH, _WHOLE = "a tenth", "the whole"
_CHILDREN, _ITEMS, _RETRIES = "10,000 children", "10,000 map items", "10,000 retries of a step"
_MONTH, _DUE = "a month of one-minute sleeps", "10,000 instances due at once"
_ONE, _TWENTY = "one item", "20 items at concurrency 10"
_THREADS, _STATUS, _ALL = "most threads", "ms, the median status", "ms, the whole backlog"
_BELOW, _ABOVE = "38 MiB of results", "42 MiB of results"


def _alone(work: Callable[[], object]) -> tuple[float, float]:
    """The CPU seconds of some work in a fresh process, and that process's peak MiB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_measured, work).result()


def _measured(work: Callable[[], object]) -> tuple[float, float]:
    import asyncio  # noqa: F401  A map loads it, which is no part of the work.

    logging.disable()
    began = time.process_time()
    work()
    return time.process_time() - began, usage.peak_mib(os.getpid())


def _complete(db: Path | None, class_name: str, count: int) -> None:
    with Runner(WORKFLOWS, db=db, clock="manual" if db is None else "real") as runner:
        client = runner.client(class_name, timeout=600)
        client.start("a", str(count))
        if db is None:
            while runner.advance_to_next():
                pass
        expect(client.result("a", None), b"%d" % count)


def _sizes(stage: Stage) -> Iterator[Sample]:
    many = stage.sizes.instances // 10
    for subject, class_name, count, is_on_file in (
        (_CHILDREN, "parent", many, True),
        (_ITEMS, "items", many, True),
        (_RETRIES, "retries", many, False),
        (_MONTH, "minutes", many * 432 // 100, False),
    ):
        for size, units in ((_TENTH, count // 10), (_WHOLE, count)):
            db = stage.new_folder() / "runner.db" if is_on_file else None
            seconds, mib = _alone(partial(_complete, db, class_name, units))
            yield Sample(_CPU, f"{subject}, {size}", seconds)
            if subject == _MONTH:
                yield Sample(_MEMORY, f"{subject}, {size}", mib)


def _overlap(stage: Stage) -> Iterator[Sample]:
    with Runner(WORKFLOWS, db=stage.new_folder() / "runner.db", clock="manual") as runner:
        client = runner.client("naps")
        for subject, count in (("warm-up", 2), (_ONE, 1), (_TWENTY, 20)):
            client.start(subject, str(count))
            took = seconds_of(partial(client.result, subject))
            if subject != "warm-up":
                yield Sample(_OVERLAP, subject, took * 1000)


def _backlog(stage: Stage) -> Iterator[Sample]:
    many = stage.sizes.instances // 10
    for size, count in ((_TENTH, many // 10), (_WHOLE, many)):
        db = filled(stage, "overdue", count, b"", at_ms=1).copy(stage)
        began, cpu_began = time.perf_counter(), time.process_time()
        threads = 0
        statuses: list[float] = []
        with Runner(WORKFLOWS, db=db) as runner:
            # Instances run in the order of their ids, so this one is at the end of the backlog.
            status = partial(runner.client("overdue").status, str(count - 1))
            while not statuses or status().state != "completed":
                threads = max(threads, usage.threads(os.getpid()))
                statuses.append(seconds_of(status))
                time.sleep(0.05)
            while runner.counts()["overdue"] != {"completed": count}:
                time.sleep(0.05)
        yield Sample(_CPU, f"{_DUE}, {size}", time.process_time() - cpu_began)
    yield Sample(_BACKLOG, _THREADS, threads)
    yield Sample(_BACKLOG, _STATUS, statistics.median(statuses) * 1000)
    yield Sample(_BACKLOG, _ALL, (time.perf_counter() - began) * 1000)


def _wake_ups(stage: Stage) -> Iterator[Sample]:
    unit = stage.sizes.input_bytes // 16
    for subject, count in ((_BELOW, 38), (_ABOVE, 42)):
        db = filled(stage, "large", 1, b"%d %d" % (count, unit)).copy(stage)
        with Runner(WORKFLOWS, db=db, clock="manual") as runner:
            wake = partial(_wake, runner.client("large"))
            yield Sample(_WAKE_UP, subject, medians_in_turn({"": wake}, 20)[""] * 1000)


def _wake(client: Client) -> None:
    client.send_event("0", "again")
    expect(client.status("0").state, "waiting")


def _growth_checks(figures: Figures, *subjects: str) -> Iterator[Check]:
    for subject in subjects:
        ratio = figures[_CPU][f"{subject}, {_WHOLE}"] / figures[_CPU][f"{subject}, {_TENTH}"]
        yield Check(f"CPU of {subject}, over a tenth of that", ratio, "at most", 15)


def _scale_checks(figures: Figures) -> Iterator[Check]:
    yield from _growth_checks(figures, _CHILDREN, _ITEMS, _RETRIES, _MONTH)
    memory, overlap, wake_up = figures[_MEMORY], figures[_OVERLAP], figures[_WAKE_UP]
    ratio = memory[f"{_MONTH}, {_WHOLE}"] / memory[f"{_MONTH}, {_TENTH}"]
    yield Check(f"Memory of {_MONTH}, over a tenth of that", ratio, "at most", 1.1)
    yield Check(f"{_TWENTY}, over {_ONE}", overlap[_TWENTY] / overlap[_ONE], "at most", 3)
    ratio = wake_up[_ABOVE] / wake_up[_BELOW]
    yield Check(f"A wake-up with {_ABOVE}, over 38 MiB", ratio, "at most", 2)


def _backlog_checks(figures: Figures) -> Iterator[Check]:
    yield from _growth_checks(figures, _DUE)
    backlog = figures[_BACKLOG]
    yield Check("Threads meanwhile", backlog[_THREADS], "at most", 99)
    ratio = backlog[_STATUS] / backlog[_ALL]
    yield Check("A status meanwhile, over the whole backlog's time", ratio, "at most", 0.01)


SCALE = Row(
    "Many children, items, retries and sleeps, and large records",
    (_sizes, _overlap, _wake_ups),
    (_CPU, _MEMORY, _OVERLAP, _WAKE_UP),
    _scale_checks,
)
BACKLOG = Row(
    "A backlog on a file and the real clock", (_backlog,), (_CPU, _BACKLOG), _backlog_checks
)
