"""A kill at any point of the migration from format 1 leaves the file whole."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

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


def contents(db):
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def migrated(db):
    Runner({}, db=db, clock="manual").close()
    return contents(db)


def test_a_kill_between_or_inside_its_statements(tmp_path, tmp_path_factory):
    original = shutil.copy(FORMAT_1 / "runner.db", tmp_path_factory.mktemp("original"))
    subprocess.run([sys.executable, "-c", KILLING, original, tmp_path, "300"], check=True)
    before, after = contents(original), migrated(original)
    exported = read_histories(FORMAT_1 / "histories.jsonl")

    left = []
    for folder in sorted(tmp_path.iterdir()):
        left.append(contents(shutil.copytree(folder, folder / "copy") / "runner.db"))
        with Archive(folder / "runner.db") as archive:
            assert as_exported_before(archive.histories()) == exported
        assert migrated(folder / "runner.db") == after
    unchanged = left.count(before)
    assert 30 < unchanged < len(left)
    assert left[unchanged:] == [after] * (len(left) - unchanged)
