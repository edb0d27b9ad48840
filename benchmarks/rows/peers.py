"""Orders and steps, against the peers. Each ratio is to the best peer that is as durable."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from benchmarks.figures import Check, Figures, Row, Sample, Series
from benchmarks.stage import Stage
from benchmarks.systems.contestants import (
    COMPONENT,
    DURABLE_DBOS,
    DURABLE_PEERS,
    IN_MEMORY,
    OVER_HTTP,
    PEERS,
    PRODUCTION,
    Contestant,
)
from benchmarks.systems.load import (
    CHILD_RATE,
    CONCURRENT_RATE,
    CONCURRENT_TIME,
    SERIAL_RATE,
    SERIAL_TIME,
    STEP_RATE,
)
from benchmarks.timing import seconds_of


def _ranked(figures: Figures, peers: Iterable[Contestant], *measures: str) -> list[Series]:
    found = [figures[measure][peer.name] for peer in peers for measure in measures]
    return sorted(found, key=lambda series: series.median)


def _in_process(figures: Figures) -> Iterator[Check]:
    ours = figures[SERIAL_RATE][IN_MEMORY.name]
    best = _ranked(figures, PEERS, SERIAL_RATE, CONCURRENT_RATE)[-1]
    yield Check("Orders/s in process, over the best peer's best", ours / best, "at least", 45)


def _component(figures: Figures) -> Iterator[Check]:
    ours = figures[SERIAL_RATE][COMPONENT.name]
    best = _ranked(figures, PEERS, SERIAL_RATE, CONCURRENT_RATE)[-1]
    yield Check("Orders/s of a component, over the best peer's best", ours / best, "at least", 2)


def _http(figures: Figures) -> Iterator[Check]:
    ours = figures[CONCURRENT_RATE][OVER_HTTP.name]
    best = _ranked(figures, DURABLE_PEERS, CONCURRENT_RATE)[-1]
    yield Check("Orders/s over HTTP, over the best durable peer's", ours / best, "at least", 5)


def _production(figures: Figures) -> Iterator[Check]:
    ours = figures[CONCURRENT_RATE][PRODUCTION.name]
    best = _ranked(figures, DURABLE_PEERS, CONCURRENT_RATE)[-1]
    yield Check("Orders/s in production, over the best durable peer's", ours / best, "at least", 6)


def _latency(figures: Figures) -> Iterator[Check]:
    ours = figures[SERIAL_TIME][OVER_HTTP.name]
    best = _ranked(figures, DURABLE_PEERS, SERIAL_TIME)[0]
    yield Check("Time of an order, over the best durable peer's", ours / best, "at most", 1 / 3)


def _steps(figures: Figures) -> Iterator[Check]:
    ours = figures[STEP_RATE][OVER_HTTP.name]
    best = _ranked(figures, DURABLE_DBOS, STEP_RATE)[-1]
    yield Check("Durable steps/s, over DBOS's best", ours / best, "at least", 3)


def _children(figures: Figures) -> Iterator[Check]:
    ours = figures[CHILD_RATE][OVER_HTTP.name]
    best = _ranked(figures, DURABLE_DBOS, CHILD_RATE)[-1]
    yield Check("Children/s on a file, over DBOS's best", ours / best, "at least", 5)


def _bare_commits(stage: Stage) -> Iterator[Sample]:
    count = stage.sizes.steps
    with closing(sqlite3.connect(stage.new_folder() / "bare.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (r)")
        took = seconds_of(lambda: db.executemany("INSERT INTO t VALUES (?)", [("result",)] * count))
    yield Sample(STEP_RATE, "bare SQLite commits, WAL, full sync", count / took)


IN_PROCESS = Row(
    "Orders/s in process, in memory, on the manual clock",
    (IN_MEMORY, *PEERS),
    (SERIAL_RATE, CONCURRENT_RATE),
    _in_process,
)
COMPONENT_ORDERS = Row(
    "Orders/s through a small component, in process, in memory, on the manual clock",
    (COMPONENT, *PEERS),
    (SERIAL_RATE, CONCURRENT_RATE),
    _component,
)
HTTP = Row(
    "Orders/s over HTTP, on a file with full sync, 16 at a time",
    (OVER_HTTP, *DURABLE_PEERS),
    (CONCURRENT_RATE,),
    _http,
)
IN_PRODUCTION = Row(
    "Orders/s of serve --production, on a file with full sync, 16 at a time",
    (PRODUCTION, *DURABLE_PEERS),
    (CONCURRENT_RATE,),
    _production,
)
LATENCY = Row(
    "The median time of one such order",
    (OVER_HTTP, *DURABLE_PEERS),
    (SERIAL_TIME, CONCURRENT_TIME),
    _latency,
)
STEPS = Row(
    "Durable steps/s in one workflow",
    (OVER_HTTP, *DURABLE_DBOS, _bare_commits),
    (STEP_RATE,),
    _steps,
)
CHILDREN = Row(
    "1,000 children joined by one parent", (OVER_HTTP, *DURABLE_DBOS), (CHILD_RATE,), _children
)
