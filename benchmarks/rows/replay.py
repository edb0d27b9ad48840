"""Replaying recorded steps, against the least that Python could do."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from benchmarks.databases import filled
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.stage import Stage
from benchmarks.systems.contestants import TEMPORAL_IN_MEMORY
from benchmarks.systems.load import REPLAY_TIME
from benchmarks.timing import expect, medians_in_turn, seconds_of
from benchmarks.workflows import WORKFLOWS, steps
from wkflow import Client
from wkflow_runner import Run, Runner

HELD = "wkflow, history held in memory"
READ = "wkflow, first replay after a restart"
_BARE = "a bare loop"

_REPLAYS = 10


class _BareRun:
    """Checks a name, and returns a stored value."""

    def __init__(self, recorded: list[tuple[str, str]]) -> None:
        self._recorded = recorded
        self._next = 0

    def step(self, name: str, function: Callable[[], str]) -> str:
        recorded_name, value = self._recorded[self._next]
        if recorded_name != name:
            raise RuntimeError("the steps changed")
        self._next += 1
        return value


def step_times_us(stage: Stage, count: int) -> dict[str, float]:
    """Ours is the whole of a run: the workflow from the top, its commit, and a status."""
    input = str(count).encode()
    recorded = [(f"step-{number}", f"result {number}") for number in range(count)]
    db = filled(stage, "replays", 1, input).copy(stage)
    with Runner(WORKFLOWS, db=db, clock="manual") as runner:
        runner.core.live_runs.least_positions = sys.maxsize  # Or it would replay only once.
        client = runner.client("replays")
        again = partial(_replay, client)
        seconds = {READ: seconds_of(again)}
        seconds |= medians_in_turn(
            {HELD: again, _BARE: lambda: steps(cast("Run", _BareRun(recorded)), input)}, _REPLAYS
        )
    return {subject: took / count * 1e6 for subject, took in seconds.items()}


def _replay(client: Client) -> None:
    before = client.status("0").positions
    client.send_event("0", "again")
    expect(client.status("0").positions, before + 1)


def _trial(stage: Stage) -> Iterator[Sample]:
    for subject, us in step_times_us(stage, stage.sizes.steps).items():
        yield Sample(REPLAY_TIME, subject, us)


def _checks(figures: Figures) -> Iterator[Check]:
    times = figures[REPLAY_TIME]
    yield Check("Replay, over a bare loop", times[HELD] / times[_BARE], "at most", 3)


REPLAY = Row(
    "Replay of 5,000 recorded steps", (_trial, TEMPORAL_IN_MEMORY), (REPLAY_TIME,), _checks
)
