import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest

from fake_runner.tests.flows import T0, Flaky, one_step, script, waits
from wkflow import Client, Status, WaitTimeout
from wkflow_runner import UnknownInstance
from wkflow_runner._host import manual
from wkflow_runner._runner import moving


def test_advance_fires_what_falls_due_in_order_each_at_its_own_time(serving):
    fired = []

    def workflow(wf, input):
        for _ in range(2):
            wf.sleep("nap", int(input))
            wf.step("note", lambda: fired.append((wf.id, runner.now() - T0)))

    runner, client = serving(workflow)
    client.start("slow", "30")
    client.start("fast", "20")
    assert runner.advance(timedelta(seconds=1)) == runner.now() == T0 + 1_000
    assert fired == [("fast", 20), ("slow", 30), ("fast", 40), ("slow", 60)]


def test_advance_to_next_skips_deletions_and_the_end_of_time(serving):
    runner, client = serving(lambda wf, input: wf.sleep("nap", int(input)))
    for ms in (0, 70, 50, 2**63):
        client.start(str(ms), str(ms))
    assert [runner.advance_to_next() for _ in range(3)] == [T0 + 50, T0 + 70, None]
    assert runner.counts() == {"w": {"completed": 3, "waiting": 1}}


def test_run_until_blocked_stops_at_a_wait_and_at_the_end(started):
    runner, client = started(script("sleep:a", "sleep:b", "event:go", "sleep:c"))
    assert runner.run_until_blocked("w", "a") == Status("waiting", T0 + 12_000, ["go"], positions=3)
    client.send_event("a", "go")
    assert runner.run_until_blocked("w", "a").state == "completed"
    assert runner.now() == T0 + 3_000
    with pytest.raises(UnknownInstance, match="w/b"):
        runner.run_until_blocked("w", "b")


@pytest.mark.parametrize(("ms", "text"), [(1, "woke 20 times"), (2**63, "until the end of time")])
def test_run_until_blocked_gives_up_on_an_endless_workflow(started, monkeypatch, ms, text):
    def endless(wf, input):
        while True:
            wf.sleep("nap", ms)

    monkeypatch.setattr(moving, "_MAX_WAKE_UPS", 20)
    runner, _ = started(endless)
    with pytest.raises(RuntimeError, match=text):
        runner.run_until_blocked("w", "a")


def test_run_until_blocked_reads_a_parent_of_many_sleepers_once(started, monkeypatch):
    def parent(wf, _):
        return len(list(wf.as_completed([wf.child("c", str(ms)) for ms in range(1, 201)])))

    runner, _ = started(parent, others={"c": lambda wf, ms: wf.sleep("nap", int(ms))})
    catalog = runner.core.catalog
    monkeypatch.setattr(catalog, "history", Mock(wraps=catalog.history))
    assert runner.run_until_blocked("w", "a").output == b"200"
    assert (runner.now(), catalog.history.call_count) == (T0 + 200, 1)


def test_run_until_blocked_stops_when_a_child_turns_to_its_own_blocked_child(started):
    def middle(wf, _):
        child = wf.child("waits")
        wf.sleep("nap", 10)
        child.result()

    others = {"middle": middle, "waits": lambda wf, _: wf.wait_for_event("go", 50)}
    runner, _ = started(lambda wf, _: wf.child("middle").result(), others=others)
    assert (runner.run_until_blocked("w", "a").state, runner.now()) == ("waiting", T0 + 10)


def test_a_wait_that_only_advance_could_end_raises_at_once(started):
    runner, client = started(script("sleep:nap"))
    for result in (client.result, lambda *a: asyncio.run(runner.async_client("w").result(*a))):
        with pytest.raises(WaitTimeout, match=r"manual clock .* runner\.advance\(\)") as caught:
            result("a", None)
        assert caught.value.last_status == Status("waiting", T0 + 1_000, positions=1)


def test_such_a_wait_names_the_bug_that_holds_the_instance_up(started):
    _, client = started(lambda wf, _: {}["key"], hold=False)
    with pytest.raises(WaitTimeout, match="Its last run raised KeyError: 'key'"):
        client.result("a")


def test_an_async_wait_lets_a_concurrent_task_send_the_event(serving):
    client = serving(waits)[0].async_client("w")

    async def send_late():
        await asyncio.sleep(0.02)
        await client.send_event("a", "go", "x")

    async def main():
        await client.start("a")
        with pytest.raises(WaitTimeout, match="send the event"):
            await client.result("a", None)
        sender = asyncio.create_task(send_late())
        return await client.result("a"), await sender

    assert asyncio.run(main()) == (b"x", None)


def test_a_call_that_a_step_makes_runs_no_due_work(serving):
    def workflow(wf, input):
        if wf.id == "parent":
            return wf.step("spawn", lambda: client.start("child") and client.status("child").state)
        return None

    _, client = serving(workflow)
    client.start("parent")
    assert client.result("parent") == b"running"
    assert client.status("child").state == "completed"


def test_a_step_cannot_move_the_clock(started):
    runner, client = started(one_step(lambda: runner.advance(1)), max_attempts=1)
    assert client.status("a").error.endswith("a workflow or a step cannot move the clock")


@pytest.mark.parametrize("over", ["thread", "http"])
def test_r18_a_step_may_call_from_another_thread_or_over_http(serving, monkeypatch, over):
    monkeypatch.setattr(manual, "_STALLED_S", 0.01)

    def start(id, timeout):
        if over == "http":
            with Client("w", url=url, timeout=timeout, retries=0) as remote:
                return remote.start(id).state
        with ThreadPoolExecutor(1) as threads:
            return threads.submit(runner.client("w", timeout).start, id).result().state

    def workflow(wf, input):
        if wf.id == "parent":
            wf.step("other", lambda: start("child", 30))
            wf.step("own", lambda: start("parent", 0.15))

    runner, client = serving(workflow, max_attempts=1)
    url = runner.serve().url if over == "http" else None
    client.start("parent")
    assert client.status("parent").error == (
        'step "own" failed after 1 attempt: call to w/parent timed out'
    )
    assert client.status("child").state == "completed"


def test_the_clock_starts_where_its_database_left_off(serving, tmp_path):
    runner, _ = serving(waits, db=tmp_path / "db")
    runner.advance(1_234)
    runner.close()
    runner, _ = serving(waits, db=tmp_path / "db")
    assert runner.now() == T0 + 1_234
    runner.close()

    runner, client = serving(one_step(Flaky()), clock="real", db=tmp_path / "db")
    began = runner.now()
    client.start("a")
    runner.close()
    assert serving(waits, db=tmp_path / "db")[0].now() >= began
