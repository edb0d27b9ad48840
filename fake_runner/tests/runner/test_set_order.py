"""Loops over a set, which a process with another hash seed takes over half-way."""

import json
import os
import subprocess
import sys

import pytest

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
    assert outcomes[f"{loop}.list.go"][1] == ""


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
