import copy
import dataclasses
import gc
import itertools
import logging
import os
import random
import secrets
import sys
import time
import uuid
from datetime import date, datetime, timezone

import pytest

from fake_runner.tests.flows import Flaky, script
from wkflow_runner.orders import Orders


@dataclasses.dataclass
class Stamped:
    at: float = dataclasses.field(default_factory=time.time)


@pytest.mark.parametrize(
    ("read", "what"),
    [
        (lambda: time.time(), "the time"),
        (lambda: time.monotonic_ns(), "the time"),
        (lambda: datetime.now(timezone.utc), "the time"),
        (lambda: date.today(), "the time"),
        (lambda: time.strftime("%Y"), "the time"),
        (lambda: time.localtime(), "the time"),
        (lambda: time.process_time(), "the time"),
        (lambda: uuid.uuid1(), "the time"),
        (lambda: os.times(), "the time"),
        (lambda: Stamped(), "the time"),
        (lambda: random.Random().random(), "a random number"),
        (lambda: random.random(), "a random number"),
        (lambda: random.choice("ab"), "a random number"),
        (lambda: random.gauss(0, 1), "a random number"),
        (lambda: uuid.uuid4(), "a random number"),
        (lambda: secrets.token_hex(), "a random number"),
        pytest.param(
            lambda: os.getrandom(4),
            "a random number",
            marks=pytest.mark.skipif(not hasattr(os, "getrandom"), reason="only Linux has it"),
        ),
    ],
)
def test_time_and_chance_are_fine_inside_a_step_and_fail_outside(serving, read, what):
    def workflow(wf, input):
        wf.step("inside", lambda: str(read()))
        if input:
            read()
        wf.wait_for_event("go")

    runner, client = serving(workflow, strict=True)
    client.start("good")
    client.start("bad", "read")
    site = f"it reads {what} outside a step, at {__file__}:{read.__code__.co_firstlineno}"
    assert client.status("good").state == "waiting"
    assert client.status("bad").error == f"strict mode: {site}"
    assert runner.violations == [f"w/bad: {site}"]
    assert sys.getprofile() is None
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("workflow", "text"),
    [
        (lambda wf, n: wf.step(f"s{n}", int), 'position 0 was step "s0", now step "s1"'),
        (lambda wf, n: str(n), 'the record returns "0", but the code returns "1"'),
        (lambda wf, n: wf.sleep("nap", 5) if n == 0 else None, "ends before position 0"),
        (lambda wf, n: wf.sleep("nap", 5) if n else None, "only one of the two ends"),
        (lambda wf, n: str(1 // (1 - n)), "ZeroDivisionError"),
    ],
)
def test_other_state_outside_steps_shows_in_the_replay(started, workflow, text):
    counter = itertools.count()
    runner, client = started(lambda wf, _: workflow(wf, next(counter)), strict=True)
    assert client.status("a").error.startswith("strict mode: a replay differs: ")
    assert text in runner.violations[0]


def test_every_step_is_followed_by_a_replay_and_runs_once(started):
    step, marks = Flaky(), []

    def workflow(wf, input):
        marks.append("top")
        for _ in range(3):
            wf.step("s", lambda: marks.append("step") or step())

    _, client = started(workflow, strict=True)
    client.result("a")
    assert marks == ["top", "step", "top"] * 3
    assert step.calls == 3


def test_logging_seeded_chance_and_collections_are_no_violation(serving):
    def on_collection(phase, info):
        time.perf_counter()

    def workflow(wf, input):
        logging.getLogger(__name__).warning("a log record reads the time")
        dice = random.Random(wf.step("seed", random.random))
        garbage = [[] for _ in range(20_000)]
        return script(f"step:{dice.random()}", output=str(len(garbage)))(wf, input)

    runner, client = serving(workflow, strict=True)
    gc.callbacks.append(on_collection)
    try:
        client.start("a")
        assert (client.result("a"), runner.violations) == (b"20000", [])
    finally:
        gc.callbacks.remove(on_collection)


def test_a_recorded_time_and_a_copied_generator_are_no_violation(started):
    def workflow(wf, input):
        copy.deepcopy(random.Random(1)).random()
        return time.strftime("%Y", time.gmtime(wf.step("now", lambda: 0)))

    _, client = started(workflow, strict=True)
    assert client.result("a") == b"1970"


def test_violations_include_those_of_work_that_is_due(started):
    runner, _ = started(lambda wf, _: str(time.time()), strict=True)
    assert len(runner.violations) == 1


def test_the_orders_example_is_deterministic_in_both_endings(serving):
    runner, client = serving(Orders(), strict=True)
    runner.mocks.cut_step("w", "reserve")
    client.start("a")
    client.start("b")
    client.send_event("a", "approved")
    runner.advance(10**8)
    assert (runner.counts(), runner.violations) == ({"w": {"completed": 1, "failed": 1}}, [])
