"""Ten times the history or the input: at most ten times the cost, and none to a status."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks import usage
from benchmarks.databases import filled
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.rows.replay import HELD, READ, step_times_us
from benchmarks.serving import served
from benchmarks.stage import Stage
from benchmarks.timing import expect, medians_in_turn, seconds_of
from benchmarks.workflows import WORKFLOWS
from wkflow import Client
from wkflow_runner import Runner

_STEP_TIME = "µs a replayed step, by length"
_BODY_TIME = "ms a MiB, over HTTP"
_STATUS_TIME = "µs a status, in process"
_STATUS_READS = "KiB that the first status reads"

_SHORT, _LONG = "5,000 steps", "50,000 steps"
_SMALL, _LARGE = "1.6 MiB", "16 MiB"
_START, _RESULT = "a start", "a status with an output"
_LEAST, _LARGE_INPUT = "one step", "an input of 16 MiB"

_LOOP_TIME = "ms of CPU for a loop"
_LOOPS = {
    "sleeps": "sleeps",
    "staggered": "children that end at different times",
    "chooses": "rounds of wait_any",
    "drains": "queued events drained with restart",
}
_FEW, _MANY = "300", "3,000"

_CALLS = 3
_LINEAR = 1.5
"""The cost of a unit may rise this much, for what outgrows the processor's caches. Work that grew
with the square of its size would show 10."""


def _replays(stage: Stage) -> Iterator[Sample]:
    for length, count in ((_SHORT, stage.sizes.steps), (_LONG, 10 * stage.sizes.steps)):
        times = step_times_us(stage, count)
        for kind in (HELD, READ):
            yield Sample(_STEP_TIME, f"{kind}, {length}", times[kind])


def _bodies(stage: Stage) -> Iterator[Sample]:
    largest = stage.sizes.input_bytes
    with served(stage.new_folder() / "runner.db") as server, server.client("echo") as client:
        for label, size in ((_SMALL, largest // 10), (_LARGE, largest)):
            times = [_echo(client, f"{size}-{number}", bytes(size)) for number in range(_CALLS)]
            for call, seconds in zip((_START, _RESULT), zip(*times, strict=True), strict=True):
                ms_a_mib = statistics.median(seconds) * 1000 / (size / 2**20)
                yield Sample(_BODY_TIME, f"{call}, {label}", ms_a_mib)


def _echo(client: Client, id: str, input: bytes) -> tuple[float, float]:
    start = seconds_of(lambda: client.start(id, input))
    client.send_event(id, "again")
    expect(client.result(id), input[:-64])
    return start, seconds_of(lambda: client.status(id))


def _statuses(stage: Stage) -> Iterator[Sample]:
    with ExitStack() as runners:
        statuses = {}
        for subject, class_name, input in (
            (_LEAST, "replays", b"1"),
            (_LONG, "replays", b"%d" % (10 * stage.sizes.steps)),
            (_LARGE_INPUT, "echo", bytes(stage.sizes.input_bytes)),
        ):
            db = filled(stage, class_name, 1, input).path
            runner = runners.enter_context(Runner(WORKFLOWS, db=db, clock="manual"))
            statuses[subject] = status = partial(runner.client(class_name).status, "0")
            before = usage.bytes_read()
            expect(status().state, "waiting")
            yield Sample(_STATUS_READS, subject, (usage.bytes_read() - before) / 1024)
        for subject, seconds in medians_in_turn(statuses, stage.sizes.calls).items():
            yield Sample(_STATUS_TIME, subject, seconds * 1e6)


def _checks(figures: Figures) -> Iterator[Check]:
    steps, bodies, statuses = figures[_STEP_TIME], figures[_BODY_TIME], figures[_STATUS_TIME]
    for kind, label in ((HELD, "A replayed step"), (READ, "A step of the first replay")):
        ratio = steps[f"{kind}, {_LONG}"] / steps[f"{kind}, {_SHORT}"]
        yield Check(f"{label} at {_LONG}, over {_SHORT}", ratio, "at most", _LINEAR)
    for call in (_START, _RESULT):
        ratio = bodies[f"{call}, {_LARGE}"] / bodies[f"{call}, {_SMALL}"]
        yield Check(f"A MiB of {call} at {_LARGE}, over {_SMALL}", ratio, "at most", _LINEAR)
    for subject in (_LONG, _LARGE_INPUT):
        ratio = statuses[subject] / statuses[_LEAST]
        yield Check(f"A status with {subject}, over {_LEAST}", ratio, "at most", _LINEAR)


GROWTH = Row(
    "50,000 steps and 16 MiB inputs",
    (_replays, _bodies, _statuses),
    (_STEP_TIME, _BODY_TIME, _STATUS_TIME, _STATUS_READS),
    _checks,
)


def _loops(stage: Stage) -> Iterator[Sample]:
    many = stage.sizes.steps * 3 // 5
    for class_name, what in _LOOPS.items():
        _loop_ms(class_name, 1)  # The first use of a type loads the codec.
        for label, count in ((_FEW, many // 10), (_MANY, many)):
            yield Sample(_LOOP_TIME, f"{label} {what}", _loop_ms(class_name, count))


def _loop_ms(class_name: str, count: int) -> float:
    with Runner(WORKFLOWS, clock="manual") as runner:
        client, began = runner.client(class_name), time.process_time()
        client.start("0", f"[{count}, 0]" if class_name == "drains" else str(count))
        for _ in range(count if class_name in ("chooses", "drains") else 0):
            client.send_event("0", "yes")
        runner.advance(count)
        expect(client.result("0"), str(count).encode())
        return (time.process_time() - began) * 1000


def _loop_checks(figures: Figures) -> Iterator[Check]:
    times = figures[_LOOP_TIME]
    for what in _LOOPS.values():
        ratio = times[f"{_MANY} {what}"] / times[f"{_FEW} {what}"]
        yield Check(f"{_MANY} {what}, over {_FEW}", ratio, "at most", 15)


LOOPS = Row("Loops of 300 and of 3,000", (_loops,), (_LOOP_TIME,), _loop_checks)
