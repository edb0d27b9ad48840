"""Natural mistakes in workflow code get an error that names them, or do what was meant."""

import functools
import sqlite3

import pytest

from fake_runner.tests.flows import Flaky, echo, one_step
from wkflow import WaitTimeout
from wkflow_runner import Runner, Workflow
from wkflow_runner.orders import Ledger, Orders


async def async_generator(wf, input):
    yield


class AsyncCallable:
    async def __call__(self, wf, input): ...


@pytest.mark.parametrize(
    ("workflow", "text"),
    [
        (lambda wf: None, r"must take two arguments.* <lambda> takes \(wf\)"),
        (Orders, "not the class Orders"),
        (async_generator, "not async"),
        (AsyncCallable(), "not async"),
    ],
)
def test_what_cannot_be_a_workflow_is_refused_at_once(workflow, text):
    with pytest.raises(TypeError, match=text):
        Runner({"w": workflow})


def test_a_decorator_may_supply_arguments(started):
    def greet(wf, input, greeting):
        return greeting

    _, client = started(functools.wraps(greet)(lambda wf, input: greet(wf, input, "hello")))
    assert client.result("a") == b"hello"


def test_a_misspelt_setting_is_named():
    with pytest.raises(TypeError, match="no setting max_attempt; the settings are max_attempts, "):
        Workflow(echo, max_attempt=1)


def test_a_wrapped_workflow_keeps_its_own_settings(started):
    inner = Workflow(one_step(Flaky(9)), max_attempts=2)
    runner, client = started(Workflow(inner, backoff_base_ms=7))
    assert client.status("a").wake_at == runner.now() + 7
    assert "after 2 attempts" in runner.run_until_blocked("w", "a").error


def test_a_step_result_is_true_only_if_the_step_succeeded(started):
    def workflow(wf, input):
        return str([bool(wf.try_step("s", step)) for step in (Flaky(1), lambda: None)])

    _, client = started(workflow, max_attempts=1)
    assert client.result("a") == b"[False, True]"


def test_a_wait_in_vain_names_the_step_that_keeps_failing(started):
    _, client = started(one_step(lambda key: None))
    with pytest.raises(WaitTimeout, match=r'Step "only" last failed with: .*missing 1 required'):
        client.result("a")


def test_a_step_that_waits_for_another_instance_is_told_why_it_cannot(serving):
    def delegate():
        client.start("child")
        return client.result("child")

    runner, client = serving(lambda wf, input: wf.step("s", delegate) if input else None)
    client.start("parent", "yes")
    error = runner.history("w", "parent").positions[0].error
    assert "w/child cannot go on while a step waits for it" in error


def test_a_ledger_leaves_another_database_untouched(tmp_path):
    Runner({}, db=tmp_path / "db").close()
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(sqlite3.DatabaseError, match="not a ledger"):
        Ledger(tmp_path / "db")
    assert (tmp_path / "db").read_bytes() == before
