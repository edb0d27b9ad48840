"""R17: an error of the runner's own database never fails a workflow, and loses nothing."""

import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fake_runner.tests.flows import Flaky, is_inside, one_step, waits
from fake_runner.tests.http.wire import eventually
from wkflow import WorkflowError
from wkflow_runner import DatabaseError


@pytest.fixture
def db(tmp_path):
    return tmp_path / "db"


def test_a_locked_database_answers_500_and_records_nothing(started, db):
    runner, client = started(waits, clock="real", db=db)
    before = client.wait("a", event="go")
    with closing(sqlite3.connect(db)) as other:
        other.execute("BEGIN IMMEDIATE")
        for write in (
            lambda: client.start("b"),
            lambda: client.send_event("a", "go", "lost"),
            lambda: client.cancel("a"),
        ):
            with pytest.raises(WorkflowError, match=r"refused \(500\): .*database is locked"):
                write()
        assert client.status("a") == before
    client.send_event("a", "go", "kept")
    assert client.result("a") == b"kept"
    assert runner.counts() == {"w": {"completed": 1}}


def test_a_result_that_a_full_disk_refused_is_written_again_without_another_call(disk, started, db):
    step = Flaky(result=bytes(100_000))
    runner, client = started(one_step(lambda: disk.fill() or step()), db=db, max_attempts=1)
    for _ in range(12):  # More than R14's limit, which these do not count toward (K5).
        with pytest.raises(WorkflowError, match=r"refused \(500\): .*disk is full"):
            client.status("a")
    with pytest.raises(DatabaseError):
        runner.advance(1)
    disk.empty()
    assert (client.result("a"), step.calls) == (step.result, 1)


@pytest.mark.parametrize("failing_commit", range(1, 9))
def test_whichever_commit_fails_each_step_runs_once_and_the_event_is_kept(
    disk, started, db, failing_commit
):
    first, second = Flaky(), Flaky(1)

    def workflow(wf, input):
        try:
            wf.sleep("nap", 1)
            return wf.step("a", first) + waits(wf, input).decode() + wf.step("b", second)
        except BaseException:
            return "swallowed"

    runner, client = started(workflow, db=db)
    client.send_event("a", "go", "-")
    client.status("a")
    tries = iter(range(1, 99))
    disk.before_commit = lambda: next(tries) == failing_commit and disk.refuse()
    with pytest.raises(DatabaseError):
        runner.run_until_blocked("w", "a")
    assert runner.run_until_blocked("w", "a").output == b"ok-ok"
    assert (first.calls, second.calls) == (1, 2)
    assert [p.attempts for p in runner.history("w", "a").positions] == [0, 1, 0, 2]


@pytest.mark.parametrize("then", ["wait", "cancel"])
def test_on_the_real_clock_the_write_is_retried_by_itself(disk, started, db, gate, then):
    runner, client = started(one_step(gate), clock="real", db=db)
    gate.await_entry()
    disk.fill()
    gate.open()
    assert client.status("a").state == "running"
    disk.empty()
    assert getattr(client, then)("a").is_finished
    # A cancel answers at once, also while the run is still to write its step.
    eventually(lambda: runner.history("w", "a").positions[0].state == "done")
    [step] = runner.history("w", "a").positions
    assert (step.value, step.attempts) == ("passed", 1)


def test_closing_writes_a_result_that_is_still_unwritten(disk, serving, started, db):
    step = Flaky()
    workflow = one_step(lambda: disk.fill() or step())
    runner, _ = started(workflow, db=db)
    with pytest.raises(DatabaseError):
        runner.advance(0)
    disk.empty()
    runner.close()
    assert (serving(workflow, db=db)[1].result("a"), step.calls) == (b"ok", 1)


def once(disk, hook, action):
    def act():
        setattr(disk, hook, lambda: None)
        action()

    setattr(disk, hook, act)


def press_ctrl_c():
    """A signal that arrives during a sync is raised once the commit has been made."""
    raise KeyboardInterrupt


def test_ctrl_c_in_a_recorded_call_loses_no_wake_up(disk, serving, db):
    _, client = serving(waits, db=db)
    once(disk, "after_commit", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        client.start("a")
    assert client.status("a").state == "waiting"
    once(disk, "after_commit", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        client.send_event("a", "go", "kept")
    assert client.status("a").output == b"kept"


@pytest.fixture
def behind_a_sync(disk, serving, db, gate):
    """Instances that wait, and a commit that the disk holds up until the gate opens."""
    runner, client = serving(waits, clock="real", db=db)
    for id in "abc":
        client.start(id)
        client.wait(id, event="go")
    with ThreadPoolExecutor(3, "caller") as threads:
        once(disk, "before_commit", gate)
        # No run, and so no other commit, follows this one.
        held_up = threads.submit(runner.core.store.record_time, runner.now() + 1)
        gate.await_entry()
        yield runner, client, threads
        gate.open()
        held_up.result()


def send_two_events(client, threads):
    sends = [threads.submit(client.send_event, id, "other", id) for id in "bc"]
    eventually(lambda: sum(is_inside(t, "commit") for t in threading.enumerate()) == 3)
    return sends


def test_ctrl_c_does_not_fail_the_commits_that_shared_its_sync(disk, gate, behind_a_sync):
    runner, client, threads = behind_a_sync
    sends = send_two_events(client, threads)
    once(disk, "after_commit", lambda: once(disk, "after_commit", press_ctrl_c))
    gate.open()
    errors = sorted(type(send.exception()).__name__ for send in sends)
    assert errors == ["KeyboardInterrupt", "NoneType"]
    assert [runner.history("w", id).events[0].payload for id in "bc"] == [b"b", b"c"]


def test_ctrl_c_behind_another_sync_leaves_no_commit_for_later(gate, behind_a_sync):
    """Written later, the event would find no run posted for it, and the instance would stall."""
    runner, client, threads = behind_a_sync
    main, was_pressed = threading.main_thread(), threading.Event()

    def interrupt():
        eventually(lambda: is_inside(main, "commit") and is_inside(main, "wait"))
        signal.pthread_kill(main.ident, signal.SIGINT)
        was_pressed.wait(60)
        gate.open()

    before = signal.signal(signal.SIGINT, lambda *_: was_pressed.set() or press_ctrl_c())
    try:
        threads.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            client.send_event("b", "go", "withdrawn")
    finally:
        signal.signal(signal.SIGINT, before)
    client.start("d")
    assert runner.history("w", "b").events == ()
    client.send_event("b", "go", "kept")
    assert client.result("b") == b"kept"


def test_a_commit_that_is_written_does_not_wait_for_the_next_sync(disk, gate, behind_a_sync):
    _, client, threads = behind_a_sync
    sends, next_sync = send_two_events(client, threads), threading.Event()

    def hold_up_the_one_after():
        disk.before_commit = lambda: next_sync.wait(120)

    once(disk, "after_commit", lambda: once(disk, "after_commit", hold_up_the_one_after))
    gate.open()
    try:
        # The events wake their instances, whose runs then commit.
        assert [send.result(60) for send in sends] == [None, None]
    finally:
        next_sync.set()


def test_a_status_reads_one_row_and_a_warm_run_reads_no_history(disk, started, db):
    def workflow(wf, input):
        for _ in range(50):
            wf.step("s", int)
        waits(wf, input)

    _, client = started(workflow, db=db)
    client.status("a")
    disk.statements.clear()
    client.send_event("a", "go")
    assert client.status("a").positions == 51
    reads = disk.reads()
    assert len(reads) == 3  # The event, its payload, and the row.
    with closing(sqlite3.Connection(db)) as other:
        for sql, parameters in reads:
            plan = other.execute(f"EXPLAIN QUERY PLAN {sql}", parameters)
            assert not any("SCAN" in step[3] or "TEMP" in step[3] for step in plan)


def positions_read(disk):
    """From which position on each record was read."""
    return [values[1] + 1 for sql, values in disk.reads() if sql.startswith("SELECT position")]


def test_a_large_record_stays_warm_and_a_second_one_costs_only_what_does_not_fit(disk, serving, db):
    def workflow(wf, input):
        for _ in range(int(input)):
            wf.step("big", lambda: bytes(2**20))
        while True:
            wf.wait_for_event("again")

    def wake(id):
        disk.statements.clear()
        client.send_event(id, "again")
        client.status(id)
        return positions_read(disk)

    _, client = serving(workflow, db=db)
    client.start("large", "42")
    assert (wake("large"), wake("large")) == ([], [])
    client.start("small", "2")
    assert (wake("small"), wake("large")) == ([], [37])
