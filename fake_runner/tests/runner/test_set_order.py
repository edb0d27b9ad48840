"""Loops over a set, which a process with another hash seed takes over half-way."""

import json
import os
import subprocess
import sys

import pytest

from fake_runner.tests.http.wire import eventually
from fake_runner.tests.runner import payrolls

HELD = "come in another order"


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """By instance: who was paid in either process, and the error after the second."""
    folder = tmp_path_factory.mktemp("payrolls")
    command = [sys.executable, payrolls.__file__]
    first, second = (
        json.loads(
            subprocess.check_output(command, cwd=folder, env=os.environ | {"PYTHONHASHSEED": seed})
        )
        for seed in "02"
    )
    return {id: (first[id][0] + paid, error or "") for id, (paid, error) in second.items()}


@pytest.mark.parametrize("loop", payrolls.LOOPS)
def test_nobody_is_paid_twice(outcomes, loop):
    paid, error = outcomes[f"{loop}.list.go"]
    assert (len(paid), HELD in error) == (len(set(paid)), True)
    paid, error = outcomes[f"{loop}.sorted.go"]
    assert (len(paid), len(set(paid)), error) == (12, 12, "")


@pytest.mark.parametrize("loop", payrolls.HARMLESS | payrolls.EDITS)
def test_a_set_that_no_loop_depends_on_and_an_edit_of_the_code_are_let_be(outcomes, loop):
    assert outcomes[f"{loop}.list.go"][1] == outcomes[f"{loop}.list.cancel"][1] == ""


def test_nobody_is_paid_what_was_worked_out_for_another(outcomes):
    paid, error = outcomes["quoted.list.go"]
    assert (paid, HELD in error) == ([], True)


@pytest.mark.parametrize("loop", ["undone", "cleaned-up"])
def test_nobody_is_refunded_in_place_of_another(outcomes, loop):
    [_], error = outcomes[f"{loop}.list.cancel"]
    assert HELD in error
    assert outcomes[f"{loop}.sorted.cancel"] == (["a", "a"], "")


def test_with_nothing_to_take_back_a_cancel_is_the_way_out(outcomes):
    assert outcomes["members.list.cancel"][1] == ""


def test_a_set_of_plain_objects_is_checked_under_the_same_seed_too(started, tmp_path):
    paid = []

    def workflow(wf, input):
        accounts = {payrolls.Account(owner) for owner in "ab"}
        # Their addresses would decide the order. Here it turns round after the first step.
        for account in sorted(accounts, key=lambda one: one.owner, reverse=bool(paid)):
            wf.step("pay", lambda: paid.append(account.owner))  # noqa: B023
            wf.wait_for_event("go")

    _, client = started(workflow, clock="real", db=tmp_path / "db")
    client.wait("a", event="go")
    client.send_event("a", "go")
    eventually(lambda: client.status("a").is_held)
    assert paid == ["a"]
