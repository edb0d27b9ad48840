"""Natural mistakes in workflow code get an error that names them, or do what was meant."""

import asyncio
import functools
import sqlite3
from datetime import datetime

import pytest

from fake_runner.tests.flows import Flaky, echo, one_step
from wkflow import WaitTimeout
from wkflow_runner import Runner, Workflow, current
from wkflow_runner.orders import Ledger, Orders


async def async_generator(wf, input):
    yield


def cancel_a_task():
    raise asyncio.CancelledError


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


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda wf: wf.sleep("x", 1.5), "duration must be whole milliseconds or a timedelta"),
        (lambda wf: wf.sleep("x", -1), "duration must not be negative"),
        (lambda wf: wf.sleep_until("x", datetime(2030, 1, 1)), "moment must have a time zone"),
        (lambda wf: wf.wait_for_event(b"x"), "name must be str"),
        (lambda wf: wf.wait_for_event("x" * 31_728), "name must be at most 31727 bytes"),
        (lambda wf: wf.wait_for_event("x", returns=int | str), "int | str is ambiguous"),
        (lambda wf: wf.step("\ud800", int), "name has a lone surrogate"),
        (lambda wf: wf.step("x", 12), "a step takes a function to call"),
        (lambda wf: wf.map("x", str, {"ann", "bob"}), "give map sorted(items)"),
        (lambda wf: wf.gather([]), "gather takes steps"),
        (lambda wf: current.key(), "current is for a step's function"),
        (lambda wf: cancel_a_task(), "CancelledError"),
    ],
)
def test_a_wrong_call_is_named_and_records_nothing(started, call, text):
    runner, _ = started(lambda wf, _: call(wf))
    history = runner.history("w", "a")
    assert (text in history.instance.last_crash, history.positions) == (True, ())


@pytest.mark.parametrize(
    "use",
    [
        lambda wf: wf.step("outer", lambda: wf.step("inner", int)),
        lambda wf: wf.step("outer", lambda: wf.sleep("inner", 1)),
        lambda wf: wf.step("outer", wf.step_key),
        lambda wf: wf.map("outer", lambda _: wf.now(), range(2)),
    ],
)
def test_using_wf_inside_a_step_is_a_clear_error(started, use):
    _, client = started(lambda wf, _: use(wf), max_attempts=1)
    assert "belong in the workflow function, not inside a step" in client.status("a").error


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
