"""Opening a database. A file is looked at, and refused if need be, before anything writes to it.

Only SQLite and `lock` ever open these files: closing any other descriptor of one would drop the
locks that the whole process holds on it.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from wkflow._core.text import printable
from wkflow_runner._errors import DatabaseError
from wkflow_runner._records import migrations
from wkflow_runner._records.schema import FILE_FORMAT
from wkflow_runner._store.database import Database
from wkflow_runner._store.lock import InUse, claim

APPLICATION_ID = int.from_bytes(b"wkfl", "big")
_BUSY_TIMEOUT_S = 0.5
_READER_CACHE_KIB = 24 * 1_024
"""Enough for the pages that hold the statuses of 100,000 instances."""
_FULLY_CHECKED_BYTES = 16 * 2**20
"""Checking every page of a larger file would make a restart grow with the number of instances."""


class _Refusal(Exception):
    pass


def open_file(name: str | os.PathLike[str]) -> Database:
    """Open or create the file for the one runner that may write to it, and migrate an older one."""
    with _refusing(name) as path, ExitStack() as locks, ExitStack() as opened:
        if not path.parent.is_dir():
            raise _Refusal("its folder does not exist")
        _check_writable(path)
        if _is_ours(path) and not Path(f"{path}-lock").exists():
            _check(path)  # So that a refusal leaves no lock file behind.
        locks.enter_context(closing(_lock_beside(path)))
        is_new = not (_is_ours(path) and _check(path))
        writer = opened.enter_context(closing(_connect(path.as_uri())))
        if is_new:
            _create(writer)
        if _value(writer, "PRAGMA journal_mode = WAL") != "wal":
            raise _Refusal("its file system cannot hold a write-ahead log")
        writer.execute("PRAGMA synchronous = FULL")
        writer.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync is not durable.
        version = _value(writer, "PRAGMA user_version")
        locks.enter_context(claim(path))
        if version < FILE_FORMAT:
            _migrate(writer, version)
        reader = _connect(path.as_uri())
        reader.execute(f"PRAGMA cache_size = -{_READER_CACHE_KIB}")
        opened.pop_all()
        return Database(reader, writer, locks.pop_all())


def open_to_read(name: str | os.PathLike[str]) -> Database:
    """Open the file without changing it, whether or not a runner holds it."""
    with _refusing(name) as path:
        if not path.exists():
            raise _Refusal("there is no such file")
        if not (_is_ours(path) and _check(path)):
            raise _Refusal("it is empty")
        reader = _connect_to_read(path)
        if _value(reader, "PRAGMA user_version") < FILE_FORMAT:
            with closing(reader) as old:
                reader = _connect("")  # A temporary file: only this copy is migrated.
                old.backup(reader)
            if (version := _value(reader, "PRAGMA user_version")) < FILE_FORMAT:
                _migrate(reader, version)
        return Database(reader, reader)


@contextmanager
def _refusing(name: str | os.PathLike[str]) -> Iterator[Path]:
    try:
        yield Path(os.path.realpath(name))
    except (_Refusal, InUse, sqlite3.Error, OSError) as error:
        # SQLite's corruption errors are of exactly this class.
        reason = f"it is damaged ({error})" if type(error) is sqlite3.DatabaseError else error
        message = f"cannot use {os.fspath(name)} as a database: {reason}"
        raise DatabaseError(printable(message)) from None


def _is_ours(path: Path) -> bool:
    """False if there is nothing there yet. Someone else's file is refused with no trace left."""
    if path.exists() and not path.is_file():
        raise _Refusal("it is not a file")
    if not path.exists():
        return False
    if path.stat().st_size == 0:
        log = Path(f"{path}-wal")
        if log.exists() and log.stat().st_size:  # SQLite would delete it.
            raise _Refusal(f"it is damaged (it is empty, but {log.name} beside it is not)")
        return False
    with closing(_connect(f"{path.as_uri()}?immutable=1")) as header:
        # In the middle of a checkpoint the file is shorter than its header says; this allows that.
        header.execute("PRAGMA writable_schema = ON")
        try:
            application_id = _value(header, "PRAGMA application_id")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            raise _Refusal("it is not a wkflow database, or its header is damaged") from None
    if application_id != APPLICATION_ID:
        raise _Refusal("it is not a wkflow database")
    return True


def _check(path: Path) -> bool:
    """Refuse a newer format, and damage. False if the file's creation was never finished."""
    with closing(_connect_to_read(path)) as connection:
        version = _value(connection, "PRAGMA user_version")
        if version > FILE_FORMAT:
            raise _Refusal(
                f"it has format {version}, and this release of wkflow reads up to format "
                f"{FILE_FORMAT}: upgrade wkflow"
            )
        if not _value(connection, "SELECT count(*) FROM sqlite_master") and version == 0:
            return False
        for table in migrations.FILE_TABLE_NAMES[max(version, 1)]:
            for end in ("ASC", "DESC"):
                try:
                    connection.execute(f"SELECT rowid FROM {table} ORDER BY 1 {end} LIMIT 1")
                except sqlite3.OperationalError as error:
                    raise _Refusal(f"it is damaged ({error})") from None
        if path.stat().st_size <= _FULLY_CHECKED_BYTES:
            report = _value(connection, "PRAGMA quick_check(1)")
            if report != "ok":
                raise _Refusal(f"it is damaged ({report.splitlines()[-1]})")
    return True


def _check_writable(path: Path) -> None:
    """SQLite would open it all the same, and fail at the first write."""
    for needed in (path, Path(f"{path}-wal"), Path(f"{path}-shm"), path.parent):
        if needed.exists() and not os.access(needed, os.W_OK):
            raise _Refusal(f"{'it' if needed == path else needed} is read-only")


def _lock_beside(path: Path) -> sqlite3.Connection:
    """Keep other runners out, also before the file exists.

    The lock is SQLite's own, on an empty file beside the database. Unlike ``flock`` it works on
    every system, and a child that a step forks does not inherit it.
    """
    lock = _connect(f"{path.as_uri()}-lock", timeout=0)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if "locked" in str(error):
            raise InUse from None
        raise
    return lock


def _create(connection: sqlite3.Connection) -> None:
    # Each of these is one write of the first page, so a kill leaves the file empty or plainly ours.
    if _value(connection, "PRAGMA journal_mode") != "wal":
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute("PRAGMA journal_mode = WAL")
    _migrate(connection, 0)


def _migrate(connection: sqlite3.Connection, format: int) -> None:
    connection.executescript(";".join(["BEGIN IMMEDIATE", *migrations.for_file(format), "COMMIT"]))


def _connect_to_read(path: Path) -> sqlite3.Connection:
    if Path(f"{path}-wal").exists():
        mode = "mode=ro"  # Closing a writable connection would fold the log into the file.
    elif os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        mode = "mode=rw"  # A read-only connection would leave an empty log behind.
    else:
        mode = "immutable=1"
    connection = _connect(f"{path.as_uri()}?{mode}")
    connection.execute("PRAGMA query_only = ON")
    return connection


def _connect(uri: str, timeout: float = _BUSY_TIMEOUT_S) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
    )


def _value(connection: sqlite3.Connection, sql: str) -> Any:
    return connection.execute(sql).fetchall()[0][0]
