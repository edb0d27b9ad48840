"""Threads and turns on the real clock: R5, R17's wake-ups, R18 and shutdown."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_runner.tests.flows import END_OF_TIME, Flaky, echo, one_step, script, waits
from fake_runner.tests.http.wire import eventually
from wkflow import WorkflowError
from wkflow_runner import Runner
from wkflow_runner._actors import python
from wkflow_runner._host import host
from wkflow_runner._host.real import RealScheduler


def test_sleeps_retries_timeouts_and_retention_happen_by_themselves(serving):
    step = Flaky(2)

    def workflow(wf, input):
        wf.sleep("nap", 20)
        wf.step("s", step)
        wf.wait_for_event("never", 5)

    runner, client = serving(workflow, clock="real", backoff_base_ms=5, retention_ms=5)
    began = runner.now()
    client.start("a")
    eventually(lambda: runner.counts() == {})  # Listing wakes nothing.
    assert step.calls == 3
    assert runner.now() >= began + 45


def test_very_long_sleeps_do_not_disturb_the_timer(serving):
    _, client = serving(lambda wf, input: wf.sleep("nap", int(input)), clock="real")
    for ms in (2**31, 2**63, 1):
        client.start(str(ms), str(ms))
    assert client.result("1") == b""
    assert client.status(str(2**31)).state == "waiting"
    assert client.status(str(2**63)).wake_at == END_OF_TIME


def test_an_event_sent_straight_after_start_is_never_missed(serving):
    _, client = serving(waits, clock="real")
    for id in map(str, range(200)):
        client.start(id)
        client.send_event(id, "go", id)
    assert all(client.result(id).decode() == id for id in map(str, range(200)))


@pytest.mark.parametrize("clock", ["real", "manual"])
def test_twenty_concurrent_starts_run_it_once(serving, tmp_path, clock):
    step, together = Flaky(), threading.Barrier(20)
    _, client = serving(one_step(step), clock=clock, db=tmp_path / "db")

    def start(_):
        together.wait(60)
        client.start("a")
        return client.result("a")

    with ThreadPoolExecutor(20) as threads:
        assert set(threads.map(start, range(20))) == {b"ok"}
    assert step.calls == 1


def test_concurrent_events_share_commits_and_none_is_lost(serving, tmp_path):
    runner, client = serving(
        lambda wf, _: b"".join(wf.wait_for_event("go") for _ in range(10)),
        clock="real",
        db=tmp_path / "db",
    )

    def drive(id):
        client.start(id)
        for digit in "0123456789":
            client.send_event(id, "go", digit)
        return client.result(id)

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(drive, "abcdefgh")) == {b"0123456789"}
    assert runner.counts() == {"w": {"completed": 8}}


@pytest.mark.parametrize("has_file", [False, True])
def test_calls_do_not_wait_for_a_step(started, gate, tmp_path, has_file):
    db = tmp_path / "db" if has_file else None
    runner, client = started(script_after(gate), clock="real", db=db)
    gate.await_entry()
    assert (client.status("a").positions, client.progress("a")) == (1, None)
    asyncio.run(runner.async_client("w").send_event("a", "go", "early"))
    gate.open()
    assert client.result("a") == b"early"


@pytest.mark.parametrize("has_file", [False, True])
@pytest.mark.parametrize("then", ["step", "return", "restart"])
def test_r5_a_cancelled_run_records_its_step_and_starts_no_other(
    started, gate, tmp_path, has_file, then
):
    later, undone = Flaky(), []

    def workflow(wf, input):
        wf.step("slow", gate, undo=undone.append)
        return {"step": lambda: wf.step("later", later), "return": str, "restart": wf.restart}[
            then
        ]()

    runner, client = started(workflow, clock="real", db=tmp_path / "db" if has_file else None)
    gate.await_entry()
    assert client.cancel("a").state == "cancelled"
    gate.open()
    eventually(lambda: not runner.history("w", "a").instance.undoing)
    assert (client.status("a").state, later.calls, undone) == ("cancelled", 0, ["passed"])


def test_an_event_that_the_run_has_missed_wakes_it_again(started, gate):
    def workflow(wf, input):
        try:
            return waits(wf, input)
        except BaseException:  # The run has found no event, and is about to end.
            gate()
            raise

    _, client = started(workflow, clock="real")
    gate.await_entry()
    client.send_event("a", "go", "late")
    gate.open()
    assert client.result("a") == b"late"


def test_a_clock_that_steps_back_stalls_nothing_that_was_due(serving, gate, monkeypatch):
    _, client = serving(lambda wf, input: gate() and wf.step("s", str), clock="real")
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda real=time.time_ns: real() + 3600 * 10**9)
        ahead.setattr(RealScheduler, "_run", lambda self, address: self._posted.discard(address))
        client.start("a")  # It is due, and its run has not begun.
        client.status("a")
    gate.open()
    client.start("b")
    assert [client.wait(id).state for id in "ab"] == ["completed"] * 2


def script_after(gate):
    return lambda wf, input: wf.step("slow", gate) and waits(wf, input)


@pytest.mark.parametrize("clock", ["real", "manual"])
@pytest.mark.parametrize("how", ["blocking", "async"])
def test_r18_a_step_may_call_others_but_not_itself(serving, clock, how):
    def start(id):
        if how == "async":
            return asyncio.run(runner.async_client("w").start(id, "leaf")).state
        return client.start(id, "leaf").state

    def workflow(wf, input):
        if input == b"leaf":
            return input
        return wf.step("other", lambda: start("b")) + wf.try_step("own", lambda: start("a")).error

    runner, client = serving(workflow, clock=clock, max_attempts=1)
    client.start("a")
    expected = b"runningcall to w/a would re-enter an actor already in this call chain"
    assert (client.result("a"), client.result("b")) == (expected, b"leaf")


def test_r18_two_instances_may_call_each_other(serving):
    both = threading.Barrier(2)

    def ask(other):
        both.wait(60)
        try:
            return client.status(other).state
        finally:
            both.wait(60)

    _, client = serving(lambda wf, other: wf.step("ask", lambda: ask(other.decode())), clock="real")
    client.start("a", "b")
    client.start("b", "a")
    assert [client.result(id) for id in "ab"] == [b"running"] * 2


def test_stuck_steps_hold_up_neither_others_nor_shutdown(gate, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "_CLOSING_GRACE_S", 0.05)
    workflows = {"stuck": one_step(gate), "quick": echo}
    with Runner(workflows, db=tmp_path / "db") as runner:
        for n in range(60):
            runner.client("stuck").start(str(n))
        for _ in range(60):
            gate.await_entry()
        runner.client("quick").start("a", "x")
        assert runner.client("quick").result("a") == b"x"
    with Runner({"stuck": one_step(Flaky())}, db=tmp_path / "db", clock="manual") as runner:
        assert runner.run_until_blocked("stuck", "0").output == b"ok"
        assert runner.history("stuck", "0").positions[0].failures[0].ended_at is None


def refusal(client):
    with pytest.raises(WorkflowError) as caught:
        client.status("unknown")
    return str(caught.value)


def test_closing_records_the_running_step_and_starts_no_other(serving, started, gate, tmp_path):
    later = Flaky()

    def workflow(wf, input):
        return wf.step("slow", gate) + wf.step("later", later)

    runner, client = started(workflow, clock="real", db=tmp_path / "db")
    gate.await_entry()
    with ThreadPoolExecutor(1) as threads:
        threads.submit(runner.close)
        eventually(lambda: "the runner is closed" in refusal(client))
        gate.open()
    assert later.calls == 0
    runner, client = serving(workflow, clock="real", db=tmp_path / "db")
    assert client.result("a") == b"passedok"
    assert runner.history("w", "a").positions[0].attempts == 1


def backlog(serving, db, workflow, count):
    """Instances whose wake times are long past on the real clock."""
    with Runner({"w": script("sleep:nap")}, db=db, clock="manual", now=1) as runner:
        for n in range(count):
            runner.client("w").start(str(n))
        runner.advance(0)
    return serving(lambda wf, input: wf.sleep("nap", 1) or workflow(wf, input), clock="real", db=db)


def test_r17_a_backlog_is_worked_off_after_a_restart(disk, serving, tmp_path):
    runner, _ = backlog(serving, tmp_path / "db", echo, 600)
    eventually(lambda: runner.counts() == {"w": {"completed": 600}})


def test_a_slow_disk_hires_no_threads(disk, serving, tmp_path, gate):
    def workflow(wf, input):
        disk.before_commit = gate
        wf.step("trivial", int)

    threads_before = threading.active_count()
    runner, _ = backlog(serving, tmp_path / "db", workflow, 200)
    gate.await_entry()
    time.sleep(0.2)  # Twenty times the stall that makes up for a step that blocks.
    assert threading.active_count() - threads_before < 25
    gate.open()
    eventually(lambda: runner.counts() == {"w": {"completed": 200}})


def test_r10_waiting_instances_cost_no_query_and_bounded_memory(disk, serving, tmp_path):
    _, client = serving(lambda wf, _: wf.wait_for_event("go"), clock="real", db=tmp_path / "db")
    for id in map(str, range(1_100)):
        client.start(id)
        client.wait(id, event="go")
    disk.statements.clear()
    time.sleep(0.1)
    assert len(disk.statements) <= 2  # The timer may take one last look at the backlog.
    # Only the latest 1,024 are still in memory.
    for id, reads in (("76", 0), ("75", 1)):
        disk.statements.clear()
        assert (client.status(id).waiting_for, len(disk.reads())) == (["go"], reads)
    client.send_event("0", "go", "x")
    assert client.result("0") == b"x"


@pytest.mark.parametrize("clock", ["real", "manual"])
@pytest.mark.parametrize(
    "again",
    [
        lambda wf: wf.wait_for_event("stop", 0),
        lambda wf: wf.wait_any(["stop"], 0),
        lambda wf: wf.sleep("nap", 0),
        lambda wf: wf.step("again", int),
        lambda wf: wf.now(),
        lambda wf: wf.restart(),
    ],
    ids=["wait", "wait_any", "sleep", "step", "now", "restart"],
)
def test_r15_an_endless_loop_can_be_cancelled(started, monkeypatch, clock, again):
    monkeypatch.setattr(python, "_LEAST_PATIENCE_S", 0)

    def workflow(wf, input):
        while True:
            again(wf)

    runner, client = started(workflow, clock=clock, run_budget_ms=10)
    assert client.status("a").state == "running"
    if clock == "manual":
        runner.advance(5)
    assert client.cancel("a").state == "cancelled"
