"""R17: an error of the runner's own database never fails a workflow, and loses nothing."""

import sqlite3
import threading
from contextlib import closing

import pytest

from fake_runner.tests.flows import Flaky, one_step, waits
from fake_runner.tests.http.wire import eventually
from wkflow import WorkflowError
from wkflow_runner import DatabaseError
from wkflow_runner._host import real
from wkflow_runner._store.database import _Commit


def refuse_writes(runner, refuse=True):
    with runner._database._writing:
        runner._database._writer.execute(f"PRAGMA query_only = {refuse}")


def test_a_locked_database_answers_500_and_records_nothing(serving, tmp_path):
    runner, client = serving(waits, clock="real", db=tmp_path / "db")
    runner._database._writer.execute("PRAGMA busy_timeout = 1")
    client.start("a")
    before = client.wait("a", event="go")
    with closing(sqlite3.connect(tmp_path / "db")) as other:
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


def test_a_result_that_a_full_disk_refused_is_written_again_without_another_call(serving, tmp_path):
    step = Flaky(result=bytes(100_000))
    runner, client = serving(one_step(step), db=tmp_path / "db", max_attempts=1)
    client.start("a")
    runner._database._writer.execute("PRAGMA max_page_count = 1")
    for _ in range(12):  # More than R14's limit, which these do not count toward (K5).
        with pytest.raises(WorkflowError, match=r"refused \(500\): .*disk is full"):
            client.status("a")
    with pytest.raises(DatabaseError):
        runner.advance(1)
    runner._database._writer.execute("PRAGMA max_page_count = 1000000")
    assert (client.result("a"), step.calls) == (step.result, 1)


@pytest.mark.parametrize("failing_commit", range(1, 9))
def test_whichever_commit_fails_each_step_runs_once_and_the_event_is_kept(serving, failing_commit):
    first, second = Flaky(), Flaky(1)

    def workflow(wf, input):
        try:
            wf.sleep("nap", 1)
            return wf.step("a", first) + waits(wf, input).decode() + wf.step("b", second)
        except BaseException:
            return "swallowed"

    runner, client = serving(workflow)
    client.start("a")
    client.send_event("a", "go", "-")
    client.status("a")
    write, commits = runner._database._write, []

    def failing_once(writes, sync):
        commits.append(writes)
        if len(commits) == failing_commit:
            raise sqlite3.OperationalError("disk I/O error")
        write(writes, sync)

    runner._database._write = failing_once
    with pytest.raises(DatabaseError):
        runner.run_until_blocked("w", "a")
    assert runner.run_until_blocked("w", "a").output == b"ok-ok"
    assert (first.calls, second.calls) == (1, 2)
    assert [p.attempts for p in runner.history("w", "a").positions] == [0, 1, 0, 2]


@pytest.mark.parametrize("then", ["wait", "cancel"])
def test_on_the_real_clock_the_write_is_retried_by_itself(serving, gate, monkeypatch, then):
    monkeypatch.setattr(real, "_RETRY_MS", 5 if then == "wait" else 10**6)
    runner, client = serving(one_step(gate), clock="real")
    client.start("a")
    gate.await_entry()
    refuse_writes(runner)
    gate.open()
    assert client.status("a").state == "running"
    refuse_writes(runner, False)
    assert getattr(client, then)("a").is_finished
    [step] = runner.history("w", "a").positions
    assert (step.value, step.attempts) == ("passed", 1)


def test_closing_writes_a_result_that_is_still_unwritten(serving, tmp_path):
    step = Flaky()
    workflow = one_step(lambda: refuse_writes(runner) or step())
    runner, client = serving(workflow, db=tmp_path / "db")
    client.start("a")
    with pytest.raises(DatabaseError):
        runner.advance(0)
    refuse_writes(runner, False)
    runner.close()
    assert (serving(workflow, db=tmp_path / "db")[1].result("a"), step.calls) == (b"ok", 1)


def interrupt_next_sync(database):
    """A signal that arrives during a sync is raised once the commit has been made."""
    write = database._write

    def interrupted(*arguments):
        database._write = write
        write(*arguments)
        raise KeyboardInterrupt

    database._write = interrupted


def test_ctrl_c_in_a_recorded_call_loses_no_wake_up(serving):
    runner, client = serving(waits)
    interrupt_next_sync(runner._database)
    with pytest.raises(KeyboardInterrupt):
        client.start("a")
    assert client.status("a").state == "waiting"
    interrupt_next_sync(runner._database)
    with pytest.raises(KeyboardInterrupt):
        client.send_event("a", "go", "kept")
    assert client.status("a").output == b"kept"


def test_ctrl_c_does_not_fail_the_commits_that_shared_its_sync(serving):
    database = serving(waits)[0]._database
    other = _Commit([("UPDATE clock SET now = 7", ())], sync=True)
    database._waiting.append(other)
    interrupt_next_sync(database)
    with pytest.raises(KeyboardInterrupt):
        database.commit([])
    assert (other.error, database.read("SELECT now FROM clock")) == (None, [(7,)])


def test_ctrl_c_behind_another_sync_leaves_no_commit_for_later(serving, tmp_path):
    """Written later, the event would find no run posted for it, and the instance would stall."""
    runner, client = serving(waits, db=tmp_path / "db")
    client.start("a")
    client.status("a")
    database = runner._database

    def interrupted():
        database._leader = None
        raise KeyboardInterrupt

    database._leader = _Commit([], sync=True)
    database._leader_left.wait = interrupted
    with pytest.raises(KeyboardInterrupt):
        client.send_event("a", "go", "withdrawn")
    client.start("b")
    assert runner.history("w", "a").events == ()
    client.send_event("a", "go", "kept")
    assert client.result("a") == b"kept"


def test_a_commit_that_is_written_does_not_wait_for_the_next_sync(serving, tmp_path):
    database = serving(waits, db=tmp_path / "db")[0]._database
    follower = threading.Thread(target=database.commit, args=[[]])
    write_waiting = database._write_waiting

    def lead():
        follower.start()
        eventually(lambda: len(database._waiting) == 2)
        write_waiting()
        database._writing.acquire()  # As the next group does, perhaps on a locked database.

    database._write_waiting = lead
    database.commit([])
    follower.join(60)
    is_held_up = follower.is_alive()
    database._writing.release()
    assert not is_held_up


def test_a_status_reads_one_row_and_a_warm_run_reads_no_history(serving):
    def workflow(wf, input):
        for _ in range(50):
            wf.step("s", int)
        waits(wf, input)

    runner, client = serving(workflow)
    client.start("a")
    client.status("a")
    statements = []
    runner._database._reader.set_trace_callback(statements.append)
    client.send_event("a", "go")
    assert client.status("a").positions == 51
    reads = [sql for sql in statements if sql.startswith("SELECT")]
    assert len(reads) == 2
    for sql in reads:
        plan = runner._database.read(f"EXPLAIN QUERY PLAN {sql}")
        assert not any("SCAN" in step[3] or "TEMP" in step[3] for step in plan)
