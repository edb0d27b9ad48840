"""A kill at any point of the migration from format 1 leaves the file whole."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fake_runner.tests.flows import as_exported_before
from wkflow_runner import Archive, Runner, read_histories

FORMAT_1 = Path(__file__).with_name("format_1")

# For each point in turn, a child opens a copy of the file and kills itself there. A point is the
# start of a statement, or a number of SQLite's own steps. The last child gets past them all, and is
# killed before it closes the file.
KILLING = """
import itertools, os, shutil, signal, sqlite3, sys
from wkflow_runner._store.opening import open_file

original, folder, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])
connect = sqlite3.connect

def open_until(point, db):
    points = itertools.count()

    def pass_point(*_):
        if next(points) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(pass_point)
        connection.set_progress_handler(pass_point, steps)
        return connection

    sqlite3.connect = watched
    database = open_file(db)
    os._exit(0)

for point in itertools.count():
    os.mkdir(f"{folder}/{point:04}")
    db = shutil.copy(original, f"{folder}/{point:04}")
    if os.fork() == 0:
        open_until(point, db)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status != -signal.SIGKILL:
        sys.exit(status)
"""


@pytest.fixture(scope="module")
def left_by_kills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    subprocess.run(
        [sys.executable, "-c", KILLING, FORMAT_1 / "runner.db", folder, "300"], check=True
    )
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The contents of the file in each format."""
    db = shutil.copy(FORMAT_1 / "runner.db", tmp_path_factory.mktemp("whole"))
    before = contents(db)
    Runner({}, db=db, clock="manual").close()
    return {1: before, 3: contents(db)}


def contents(db):
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def format_left_in(folder, whole):
    """Check that it is wholly of one format, that it reads the same, and that it then migrates."""
    db, copy = folder / "runner.db", shutil.copytree(folder, folder / "copy") / "runner.db"
    found = contents(copy)
    assert found == whole[found[0]]
    with Archive(db) as archive:
        assert as_exported_before(archive.histories()) == read_histories(
            FORMAT_1 / "histories.jsonl"
        )
    Runner({}, db=db, clock="manual").close()
    assert contents(db) == whole[3]
    return found[0]


def test_a_kill_between_or_inside_its_statements(left_by_kills, whole, tmp_path):
    formats = [
        format_left_in(shutil.copytree(folder, tmp_path / folder.name), whole)
        for folder in left_by_kills
    ]
    assert formats == sorted(formats)
    assert formats.count(1) > 30
    assert formats[-1] == 3


def test_a_kill_while_its_commit_is_written(left_by_kills, whole, tmp_path):
    log = (left_by_kills[-1] / "runner.db-wal").read_bytes()
    formats = []
    for size in [*range(0, len(log), 20_000), len(log) - 1, len(log)]:
        folder = shutil.copytree(left_by_kills[-1], tmp_path / f"{len(formats)}")
        (folder / "runner.db-wal").write_bytes(log[:size])
        formats.append(format_left_in(folder, whole))
    assert formats == [1] * (len(formats) - 1) + [3]
