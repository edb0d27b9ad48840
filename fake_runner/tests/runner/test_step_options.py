"""Retry policies, async steps, `current`, and what is recorded about a failure."""

import asyncio
import contextvars
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from fake_runner.tests.flows import T0, echo, one_step, waits
from wkflow import CallError
from wkflow_runner import Fail, Retry, Runner, check_replay, current


class Declined(Exception):
    pass


def decline():
    raise Declined("no funds")


def attempt_times(runner):
    return [f.started_at - T0 for f in runner.history("w", "a").positions[0].failures]


@pytest.mark.parametrize(
    ("retry", "times"),
    [
        (Retry(), [0, 1_000, 3_000, 7_000, 15_000]),
        (Retry(attempts=2), [0, 1_000]),
        (Retry(attempts=4, base=10, max=timedelta(milliseconds=25)), [0, 10, 30, 55]),
        (Retry(attempts=3, max=100), [0, 100, 200]),
        (Retry(never=[KeyError, Exception]), [0]),
        (Retry(attempts=2, never=[KeyError]), [0, 1_000]),
    ],
)
def test_a_steps_own_policy_takes_the_rest_from_the_config(running, retry, times):
    runner, _ = running(lambda wf, _: wf.step("s", decline, retry=retry))
    error = runner.run_until_blocked("w", "a").error
    assert error.startswith(f'step "s" failed after {len(times)} attempt')
    assert attempt_times(runner) == times


@pytest.mark.parametrize(
    "wrong", [{"attempts": 0}, {"base": 1.5}, {"max": -1}, {"never": KeyError}, {"never": ["x"]}]
)
def test_a_wrong_policy_is_refused(wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        Retry(**wrong)


async def slowly(result="done"):
    await asyncio.sleep(0)
    return f"{result} {current.attempt()}"


@pytest.mark.parametrize(
    "function", [slowly, lambda: slowly(), lambda: f"done {current.attempt()}"]
)
@pytest.mark.parametrize("timeout", [None, 60_000])
def test_a_step_may_be_async_return_an_awaitable_or_be_plain(running, function, timeout):
    _, client = running(lambda wf, _: wf.step("s", function, timeout=timeout))
    assert client.result("a") == b"done 1"


def test_a_timeout_cancels_the_attempt_and_counts_as_a_failure(running):
    cancelled = []

    async def hangs_once():
        try:
            if current.attempt() == 1:
                await asyncio.sleep(3_600)
        except asyncio.CancelledError:
            cancelled.append(current.attempt())
            raise
        return "second"

    runner, _ = running(lambda wf, _: wf.step("s", hangs_once, timeout=1))
    assert runner.run_until_blocked("w", "a").output == b"second"
    [failure] = runner.history("w", "a").positions[0].failures
    assert (failure.error_type, failure.error) == (
        "TimeoutError",
        "the attempt timed out after 1 ms",
    )
    assert failure.place.endswith("in hangs_once")
    assert cancelled == [1]


@pytest.mark.parametrize("how", ["plain", "to_thread", "item"])
def test_an_attempt_that_blocks_fails_at_its_deadline(running, gate, how):
    async def through_a_thread():
        return await asyncio.to_thread(gate)

    def workflow(wf, input):
        if how == "item":
            wf.map("s", lambda _: gate(), [1, 2], timeout=1)
        wf.step("s", gate if how == "plain" else through_a_thread, timeout=1)

    _, client = running(workflow, max_attempts=1)
    assert client.status("a").error.endswith("1 attempt: the attempt timed out after 1 ms")


def raise_cancelled():
    raise asyncio.CancelledError


async def raise_cancelled_later():
    await asyncio.sleep(0)
    raise_cancelled()


@pytest.mark.parametrize("function", [raise_cancelled, raise_cancelled_later])
def test_cancelled_error_is_a_failed_attempt(running, function):
    runner, _ = running(one_step(function), max_attempts=2)
    assert runner.run_until_blocked("w", "a").error.endswith("2 attempts: CancelledError")


if sys.version_info >= (3, 11):

    async def in_a_task_group(work):
        async def task():
            return work()

        async with asyncio.TaskGroup() as group:
            group.create_task(task())

    def fail():
        raise Fail("card declined")

    @pytest.mark.parametrize(
        "workflow",
        [
            one_step(lambda: asyncio.run(in_a_task_group(fail))),
            one_step(lambda: in_a_task_group(fail)),
            lambda wf, _: asyncio.run(in_a_task_group(fail)),
        ],
    )
    def test_fail_inside_a_task_group_fails_once_with_its_text(running, workflow):
        assert running(workflow)[1].status("a").error == "card declined"

    def test_never_and_a_sleep_see_through_a_task_group(running):
        def workflow(wf, input):
            asyncio.run(in_a_task_group(lambda: wf.sleep("nap", 5)))
            wf.step("s", lambda: in_a_task_group(decline), retry=Retry(never=[Declined]))

        runner, _ = running(workflow)
        assert runner.run_until_blocked("w", "a").error.endswith("1 attempt: no funds")
        assert runner.history("w", "a").crash_log == ()


def test_a_step_may_use_asyncio_run_under_an_async_test_and_else_runs_on_the_tests_thread(serving):
    threads = []
    step = one_step(lambda: threads.append(threading.current_thread()) or asyncio.run(slowly()))
    runner, client = serving(step, max_attempts=1)

    async def main():
        for id in map(str, range(30)):
            await runner.async_client("w").start(id)
            assert runner.run_until_blocked("w", id).output == b"done 1"

    asyncio.run(main())
    client.start("blocking")
    assert client.result("blocking") == b"done 1"
    assert threads[-1] is threading.current_thread()


@pytest.mark.parametrize("clock", ["real", "manual"])
def test_each_run_gets_a_copy_of_the_context(serving, clock):
    user = contextvars.ContextVar("user", default="nobody")

    def workflow(wf, input):
        seen = user.get()
        user.set(wf.id)
        return seen

    runner, client = serving(workflow, clock=clock, strict=True)
    for id in "abc":
        client.start(id)
        assert client.result(id) == b"nobody"
    assert check_replay(workflow, runner.history("w", "a")).safe
    assert user.get() == "nobody"


@pytest.mark.parametrize("call", ["new step", "recorded step", "sleep", "swallowed"])
def test_wf_on_another_thread_holds_the_instance_and_says_what_to_do(running, call):
    def workflow(wf, input):
        if call == "recorded step" and not wf.is_replaying:
            wf.step("s", int)
            wf.sleep("replay", 1)
        work = (wf.sleep, "s", 1) if call == "sleep" else (wf.step, "s", pytest.fail)
        if call != "swallowed":
            return asyncio.run(asyncio.to_thread(*work))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(*work)
        return None

    error = running(workflow)[0].run_until_blocked("w", "a").error
    assert error.startswith("held: wf was used from another thread")
    assert "use wf.gather or wf.map" in error


def test_current_tells_a_step_its_key_its_env_and_its_neighbours(monkeypatch):
    monkeypatch.setenv("BANK", "from the process")
    monkeypatch.setenv("SHOP", "from the process")

    def ask():
        current.client("other").start("b", "x")
        answer = current.call("other/b", "GET", "/nowhere")
        with pytest.raises(CallError, match="no such actor class"):
            current.call("absent/b", "GET", "/")
        names = [current.env(name) for name in ("BANK", "SHOP", "UNSET_")]
        return [current.key(), *names, answer.status]

    classes = {"w": lambda wf, _: repr(wf.step("s", ask)), "other": echo}
    with Runner(classes, clock="manual", env={"w": {"BANK": "given"}}) as runner:
        runner.client("w").start("a")
        key = f"{runner.history('w', 'a').run_id}-0"
        expected = [key, "given", "from the process", None, 404]
        assert runner.client("w").result("a").decode() == repr(expected)
        assert runner.client("other").result("b") == b"x"


def look_up():
    return {}[42]


def test_a_failed_attempt_keeps_its_type_its_place_and_a_bounded_traceback(running):
    def deep(n):
        if n == 0:
            raise ValueError("x" * 100_000)
        return (lambda: deep(n - 1))()

    def workflow(wf, input):
        wf.try_step("deep", lambda: deep(200), retry=Retry(attempts=1))
        wf.step("s", look_up)

    runner, client = running(workflow, max_attempts=2)
    history = runner.history("w", "a")
    [long], [failure] = (position.failures for position in history.positions)
    assert len(long.traceback) < 8_100
    line = look_up.__code__.co_firstlineno + 1
    assert (failure.error_type, failure.place) == (
        "KeyError",
        f"test_step_options.py:{line} in look_up",
    )
    assert "wkflow_runner" not in failure.traceback
    assert history.instance.retry_at == T0 + 1_000
    assert f"attempt 1: KeyError: 42 (test_step_options.py:{line} in look_up)" in history.describe()
    assert "next try at 2026-01-01 00:00:01.000 UTC" in history.describe()
    runner.advance(1_000)
    assert client.status("a").error == 'step "s" failed after 2 attempts: 42'


def test_a_crashed_run_is_marked_as_retrying_and_stays_in_the_history_once_healed(running):
    bugs = [look_up, look_up]
    runner, client = running(lambda wf, _: (bugs and bugs.pop()()) or waits(wf, _), hold=False)
    assert runner.instances().instances[0].retry_at == T0 + 1_000
    assert "running, retrying at 2026-01-01 00:00:01" in runner.history("w", "a").describe()
    runner.advance(3_000)
    history = runner.history("w", "a")
    assert (client.status("a").waiting_for, history.instance.retry_at) == (["go"], None)
    assert [(c.at - T0, c.error_type) for c in history.crash_log] == [
        (0, "KeyError"),
        (1_000, "KeyError"),
    ]
    assert "return {}[42]" in history.describe()
