"""Threads and turns on the real clock: R5, R17's wake-ups, R18 and shutdown."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_runner.tests.flows import END_OF_TIME, Flaky, echo, is_inside, one_step, script, waits
from fake_runner.tests.http.wire import eventually
from wkflow import WorkflowError
from wkflow_runner import Runner
from wkflow_runner._actors import python
from wkflow_runner._host import host


def waiting_callers():
    """How many threads are waiting for an answer."""
    return sum(is_inside(t, "call") and is_inside(t, "wait") for t in threading.enumerate())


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


@pytest.mark.parametrize(
    ("budget", "state", "calls"), [(10**9, "completed", 1), (0, "cancelled", 0)]
)
def test_r5_a_cancel_waits_behind_the_whole_run(serving, gate, budget, state, calls):
    later = Flaky()

    def workflow(wf, input):
        wf.step("slow", gate)
        wf.step("later", later)

    runner, client = serving(workflow, clock="real", run_budget_ms=budget)
    client.start("a")
    gate.await_entry()
    with ThreadPoolExecutor(1) as threads:
        cancel = threads.submit(client.cancel, "a")
        eventually(lambda: waiting_callers() == 1)
        gate.open()
        assert cancel.result().state == state
    assert (client.status("a").state, later.calls) == (state, calls)
    assert runner.history("w", "a").positions[0].value == "passed"


def test_r18_a_call_that_times_out_in_the_queue_is_never_served(serving, gate):
    runner, client = serving(script_after(gate), clock="real")
    client.start("a")
    gate.await_entry()
    with pytest.raises(WorkflowError, match="timed out"):
        runner.client("w", timeout=0.02).send_event("a", "go")
    with pytest.raises(WorkflowError, match="timed out"):
        asyncio.run(runner.async_client("w", timeout=0.02).send_event("a", "go"))
    gate.open()
    assert client.wait("a", event="go").state == "waiting"
    assert runner.history("w", "a").events == ()


def script_after(gate):
    return lambda wf, input: wf.step("slow", gate) and waits(wf, input)


def test_r18_waiting_calls_take_no_thread_and_keep_their_order(serving, gate):
    runner, client = serving(script_after(gate), clock="real")
    client.start("a")
    gate.await_entry()

    async def send_all():
        threads, sender = threading.active_count(), runner.async_client("w")
        sends = [asyncio.create_task(sender.send_event("a", "n", str(n))) for n in range(300)]
        await asyncio.sleep(0)
        assert not any(send.done() for send in sends)
        assert threading.active_count() <= threads
        gate.open()
        await asyncio.gather(*sends)

    asyncio.run(send_all())
    assert [int(e.payload) for e in runner.history("w", "a").events] == list(range(300))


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


def test_r18_two_instances_that_call_each_other_time_out(serving):
    both = threading.Barrier(2)

    def ask(other):
        both.wait(60)
        try:
            return runner.client("w", timeout=0.05).status(other).state
        finally:
            both.wait(60)

    runner, client = serving(
        lambda wf, other: wf.step("ask", lambda: ask(other.decode())), clock="real", max_attempts=1
    )
    client.start("a", "b")
    client.start("b", "a")
    assert client.wait("a").error.endswith("call to w/b timed out")
    assert client.wait("b").error.endswith("call to w/a timed out")


def test_stuck_steps_hold_up_neither_others_nor_shutdown(gate, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "_CLOSING_GRACE_S", 0.05)
    workflows = {"stuck": one_step(gate), "quick": echo}
    with ThreadPoolExecutor(1) as threads, Runner(workflows, db=tmp_path / "db") as runner:
        for n in range(60):
            runner.client("stuck").start(str(n))
        for _ in range(60):
            gate.await_entry()
        runner.client("quick").start("a", "x")
        assert runner.client("quick").result("a") == b"x"
        waiting = threads.submit(runner.client("stuck").status, "0")
        eventually(lambda: waiting_callers() == 1)
    with pytest.raises(WorkflowError, match="the runner is closed"):
        waiting.result()
    with Runner({"stuck": one_step(Flaky())}, db=tmp_path / "db", clock="manual") as runner:
        assert runner.run_until_blocked("stuck", "0").output == b"ok"
        assert runner.history("stuck", "0").positions[0].failures[0].ended_at is None


def refusal(client):
    with pytest.raises(WorkflowError) as caught:
        client.status("unknown")
    return str(caught.value)


def test_closing_records_the_running_step_and_starts_no_other(serving, gate, tmp_path):
    later = Flaky()

    def workflow(wf, input):
        return wf.step("slow", gate) + wf.step("later", later)

    runner, client = serving(workflow, clock="real", db=tmp_path / "db")
    client.start("a")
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


def test_a_slow_disk_hires_no_threads_and_a_call_goes_ahead_of_the_backlog(
    disk, serving, tmp_path, gate
):
    order = []

    def workflow(wf, input):
        order.append(wf.id)
        disk.before_commit = gate
        wf.step("trivial", int)

    threads_before = threading.active_count()
    runner, client = backlog(serving, tmp_path / "db", workflow, 200)
    gate.await_entry()
    with ThreadPoolExecutor(1) as threads:
        time.sleep(0.2)  # Twenty times the stall that makes up for a step that blocks.
        status = threads.submit(client.status, "199")
        eventually(lambda: waiting_callers() == 1)
        assert threading.active_count() - threads_before < 25
        gate.open()
        assert status.result().state == "completed"
    eventually(lambda: runner.counts() == {"w": {"completed": 200}})
    assert order.index("199") < 100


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
def test_r15_an_endless_loop_can_be_cancelled(serving, monkeypatch, clock, again):
    monkeypatch.setattr(python, "_LEAST_PATIENCE_S", 0)

    def workflow(wf, input):
        while True:
            again(wf)

    runner, client = serving(workflow, clock=clock, run_budget_ms=10)
    client.start("a")
    assert client.status("a").state == "running"
    if clock == "manual":
        runner.advance(5)
    assert client.cancel("a").state == "cancelled"


def test_only_the_manual_clock_moves(serving):
    runner, _ = serving(echo, clock="real")
    with pytest.raises(RuntimeError, match="only the manual clock"):
        runner.advance(1)
