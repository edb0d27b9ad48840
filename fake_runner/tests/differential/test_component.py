"""A sample of the comparison of a workflow with its component, and each difference it has found."""

import json
from contextlib import closing

import pytest

from fake_runner.tests.differential import family
from fake_runner.tests.differential.comparing import build_family, compare_with_component
from fake_runner.tests.differential.sides import Side
from wkflow._core import wire
from wkflow_runner import Component

pytestmark = pytest.mark.release

PLAIN = {"result": "none", "is_async": False, "retry": None, "undo": None}
STATUS = ("call", "a", *wire.STATUS, b"")
EVENT = ("call", "a", *wire.event_route(b"unawaited"), b"")


@pytest.fixture(scope="module")
def built():
    return build_family()


@pytest.mark.parametrize("seed", range(4))
def test_they_agree(seed, built, tmp_path):
    assert compare_with_component(seed, 250, tmp_path, built)["executions"] > 20


def test_a_difference_in_what_a_step_sees_is_found(built, tmp_path, monkeypatch):
    monkeypatch.setattr(family.Interpreter, "sleep", lambda it, *_, **__: "no sleep")
    with pytest.raises(AssertionError, match=r"^seed 0, operation \d+"):
        compare_with_component(0, 250, tmp_path, built)


def agreed_status(built, instruction, *operations):
    program = json.dumps({"label": "p", "instructions": [PLAIN | instruction]}).encode()
    with closing(Side(family.family)) as python, closing(Side(Component(built))) as component:
        for operation in [("call", "a", *wire.START, program), *operations, STATUS]:
            seen = python.perform(operation)
            assert python.renamed(seen) == component.renamed(component.perform(operation))
    return wire.decode_status(seen[0][1])


def test_after_an_interrupted_item_the_rest_of_its_map_waits_for_the_backoff(built):
    items = {"do": "map", "plans": [["cut"], []], "concurrency": 1}
    assert agreed_status(built, items, STATUS, ("advance", 1_000)).state == "completed"


def test_an_interrupted_last_attempt_that_an_event_has_woken_early_still_fails(built):
    step = {"do": "step", "plan": ["cut"], "retry": {"attempts": 1}}
    status = agreed_status(built, step, EVENT, STATUS, ("advance", 1_000))
    assert "the last attempt did not finish" in status.error
