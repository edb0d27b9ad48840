"""A database file: refusals, one runner at a time, and the death of the process."""

import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from fake_runner.tests.flows import T0, Flaky, echo, one_step, script, waits
from wkflow import Status
from wkflow_runner import Archive, Config, DatabaseError, Runner
from wkflow_runner._store import opening
from wkflow_runner._store.opening import APPLICATION_ID
from wkflow_runner.orders import Ledger, Orders


@pytest.fixture
def db(tmp_path):
    return tmp_path / "odd ?#%20 name.db"


def fill(db):
    with Runner({"w": waits}, db=db, clock="manual") as runner:
        for n in range(5):
            runner.client("w").start(str(n), bytes(5_000))
        assert runner.counts() == {"w": {"waiting": 5}}


def execute(db, sql):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(sql)


def overwrite(db, offset, data):
    content = bytearray(db.read_bytes())
    content[offset : offset + len(data)] = data
    db.write_bytes(content)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("open_it", [lambda db: Runner({}, db=db), Archive])
@pytest.mark.parametrize(
    ("is_ours", "spoil", "reason"),
    [
        (False, lambda db: db.write_text("my notes\n" * 500), "not a wkflow database"),
        (False, lambda db: db.write_text("x"), "not a wkflow database"),
        (False, lambda db: execute(db, "CREATE TABLE t (x)"), "not a wkflow database"),
        (False, lambda db: execute(db, "PRAGMA journal_mode = WAL"), "not a wkflow database"),
        (True, lambda db: execute(db, "PRAGMA user_version = 4"), "format 4.*upgrade wkflow"),
        (True, lambda db: execute(db, "DROP TABLE wkflow_events"), "damaged"),
        (True, lambda db: db.write_bytes(db.read_bytes()[:20_000]), "damaged"),
        (True, lambda db: overwrite(db, 0, b"junk"), "damaged"),
        (True, lambda db: overwrite(db, 4 * 4_096, b"\xff" * 100), "damaged"),
    ],
)
def test_a_refused_file_is_left_untouched(db, open_it, is_ours, spoil, reason):
    if is_ours:
        fill(db)
    spoil(db)
    before = contents(db.parent)
    with pytest.raises(DatabaseError, match=f"cannot use .*name.db as a database: .*{reason}"):
        open_it(db)
    assert contents(db.parent) == before


def test_a_refused_copy_gets_no_lock_file(db):
    fill(db)
    db.with_name(f"{db.name}-lock").unlink()
    execute(db, "PRAGMA user_version = 4")
    with pytest.raises(DatabaseError, match="format 4"):
        Runner({}, db=db)
    assert list(db.parent.iterdir()) == [db]


def test_a_file_too_large_to_check_whole_is_still_refused_when_cut_short(db, monkeypatch):
    monkeypatch.setattr(opening, "_FULLY_CHECKED_BYTES", 0)
    fill(db)
    db.write_bytes(db.read_bytes()[:-4_096])
    with pytest.raises(DatabaseError, match="damaged"):
        Runner({}, db=db)


def test_paths_that_cannot_be_a_database(tmp_path):
    for path, reason in [(tmp_path, "not a file"), (tmp_path / "no" / "db", "folder does not")]:
        with pytest.raises(DatabaseError, match=reason):
            Runner({}, db=path)
    with pytest.raises(DatabaseError, match="no such file"):
        Archive(tmp_path / "db")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    "sql",
    [
        "",
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA journal_mode = WAL",
    ],
)
def test_a_creation_that_was_cut_is_finished(db, sql):
    execute(db, sql)
    fill(db)


def test_the_file_is_wal_with_a_version_and_every_answer_is_synced(disk, serving, db):
    _, client = serving(script("step:a", "step:b"), db=db)
    with closing(sqlite3.connect(db)) as other:
        assert other.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert other.execute("PRAGMA user_version").fetchone() == (3,)
    client.start("a")
    client.result("a")
    # The start, each step's attempt and result, and the end.
    assert disk.commits == [True, True, False, True, False, True]


def test_a_childs_outcome_is_synced_in_the_outbox_and_not_again_on_arrival(disk, started, db):
    _, client = started(lambda wf, _: wf.child("c").result(), others={"c": echo}, db=db)
    client.result("a")
    # The child's end, the event, the message's removal, and the parent's end.
    assert disk.commits[-4:] == [True, False, False, True]


def test_an_empty_file_beside_a_full_log_is_refused_untouched(db):
    die(db, "wf.step('only', kill)")
    db.write_bytes(b"")
    before = contents(db.parent)
    for open_it in (lambda: Runner({}, db=db), lambda: Archive(db)):
        with pytest.raises(DatabaseError, match=r"damaged \(it is empty, but .*-wal beside it"):
            open_it()
    assert contents(db.parent) == before


@pytest.mark.parametrize(("read_only", "reason"), [("db", "it is"), (".", "/tmp/.* is")])
def test_a_read_only_file_or_folder_is_refused_at_the_start(read_only, reason):
    code = """
import os, sys
from wkflow_runner import Runner
Runner({}, db="db").close()
os.chmod("db", 0o666)
os.chmod(sys.argv[1], 0o555)
if os.geteuid() == 0:  # Root may write to anything.
    os.setuid(65534)
Runner({}, db="db")
"""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o777)
        command = [sys.executable, "-c", code, read_only]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert re.search(f"cannot use db as a database: {reason} read-only", done.stderr)


def test_deleting_the_lock_file_lets_no_second_runner_in(started, db):
    runner, _ = started(waits, db=db)
    code = "import sys, wkflow_runner; wkflow_runner.Runner({}, db=sys.argv[1])"
    for _ in range(2):  # Neither a reader nor a refusal in this process may cost it its lock.
        db.with_name(f"{db.name}-lock").unlink()
        other = subprocess.run([sys.executable, "-c", code, db], capture_output=True, text=True)
        assert "another runner is using it" in other.stderr
        Archive(db).close()
        with pytest.raises(DatabaseError, match="another runner is using it"):
            Runner({}, db=db)
    runner.close()
    assert subprocess.run([sys.executable, "-c", code, db]).returncode == 0


@pytest.mark.parametrize("how", ["fork", "start", "event"])
def test_what_was_due_on_a_clock_that_ran_ahead_is_due_on_the_real_one(serving, db, how):
    with Runner({"w": waits}, db=db, clock="manual", now=2**42) as runner:
        client = runner.client("w")
        client.start("a")
        if how == "fork":
            client.cancel("a")
            runner.fork("w", "a", "b", at=0)
        elif how == "start":
            client.start("b")
        else:
            client.send_event("a", "go")
    _, client = serving(waits, clock="real", db=db)
    if how == "event":
        assert client.result("a") == b""
    else:
        assert client.wait("b", event="go").waiting_for == ["go"]


def test_one_runner_at_a_time_while_readers_are_welcome(serving, started, db):
    runner, client = started(waits, db=db)
    link = db.with_name("link")
    link.symlink_to(db)
    for path in (db, link):
        with pytest.raises(DatabaseError, match="another runner is using it"):
            Runner({}, db=path)
    # Those refusals must not have cost this process its lock.
    code = "import sys, wkflow_runner; wkflow_runner.Runner({}, db=sys.argv[1])"
    other = subprocess.run([sys.executable, "-c", code, db], capture_output=True, text=True)
    assert "another runner is using it" in other.stderr
    with Archive(db) as archive:
        client.send_event("a", "go", "x")
        assert client.result("a") == archive.history("w", "a").output == b"x"
    runner.close()
    assert serving(waits, db=db)[1].result("a") == b"x"


def test_instances_of_a_class_that_is_not_served_are_kept(db):
    fill(db)
    with Runner({"other": echo}, db=db, clock="manual") as runner:
        runner.advance(10**10)
        assert runner.counts() == {"w": {"waiting": 5}}
    with Runner({"w": waits}, db=db, clock="manual") as runner:
        assert runner.counts() == {"w": {"completed": 5}}


def die(db, body):
    code = f"""
import os, signal, sys
from wkflow_runner import Runner
def kill(): os.kill(os.getpid(), signal.SIGKILL)
def workflow(wf, input): {body}
client = Runner({{"w": workflow}}, db=sys.argv[1], clock="manual").client("w")
client.start("a")
client.status("a")
"""
    assert subprocess.run([sys.executable, "-c", code, db]).returncode == -signal.SIGKILL


def test_r8_a_kill_inside_a_step_counts_and_backs_off_from_the_attempts_start(serving, db):
    die(db, "wf.step('only', kill)")
    before = {name: data for name, data in contents(db.parent).items() if "-shm" not in name}
    with Archive(db) as archive:
        assert archive.history("w", "a").positions[0].state == "running"
    assert before.items() <= contents(db.parent).items()
    with Runner({}, db=db, clock="manual") as runner:
        runner.advance(400)
    runner, client = serving(one_step(Flaky()), db=db)
    assert client.status("a") == Status("running", positions=1)
    assert runner.advance_to_next() == T0 + 1_000
    assert runner.run_until_blocked("w", "a").output == b"ok"
    assert runner.history("w", "a").positions[0].attempts == 2


def test_r7_a_kill_just_after_a_step_does_not_run_it_again(serving, db):
    die(db, "wf.step('only', lambda: 'first'); kill()")
    assert serving(one_step(Flaky()), db=db)[1].result("a") == b"first"


BUSY = """
import sys
from wkflow_runner import Config, Runner
from wkflow_runner.orders import Ledger, Orders
orders = Orders(Ledger(sys.argv[2]), backoff_base_ms=1, max_attempts=50)
client = Runner({"orders": orders}, db=sys.argv[1]).client("orders")
for n in range(10_000):
    id = f"{sys.argv[3]}-{n}"
    client.start(id, "cooloff_ms=1")
    client.send_event(id, "approved")
    print(id, flush=True)
"""


def test_r17_whatever_was_answered_survives_kills_at_any_moment(db, tmp_path):
    answered = []
    for life, orders in enumerate([3, 17, 8, 25]):
        command = [sys.executable, "-c", BUSY, db, tmp_path / "ledger", str(life)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                answered += [process.stdout.readline().strip() for _ in range(orders)]
            finally:
                process.kill()
    ledger = Ledger(tmp_path / "ledger")
    config = Config(backoff_base_ms=1, max_attempts=50)
    with Runner({"orders": Orders(ledger)}, config=config, db=db) as runner:
        for id in answered:
            assert runner.client("orders").result(id) == b"shipped something"
            history = runner.history("orders", id)
            steps = [position for position in history.positions if position.kind == "step"]
            entries = ledger.entries(history.run_id)
            assert len(history.events) == 1
            assert len(entries) == len(steps) == 4
            assert all(e.times <= s.attempts for e, s in zip(entries, steps, strict=True))


def test_r8_a_kill_whose_backoff_is_over_leaves_no_mark_on_the_next_wait(serving, db):
    die(db, "wf.step('only', kill)")
    with Runner({}, db=db, clock="manual") as runner:
        runner.advance(1_000)
    _, client = serving(lambda wf, _: wf.step("only", bool) or wf.wait_for_event("e"), db=db)
    assert (client.status("a").state, client.status("a").waiting_for) == ("waiting", ["e"])
