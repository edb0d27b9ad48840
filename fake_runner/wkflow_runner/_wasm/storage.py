"""One actor's SQLite database, which also holds its alarm."""

from __future__ import annotations

import collections
import contextlib
import os
import secrets
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wkflow_runner._wasm import limits, sql_rules
from wkflow_runner._wasm.limits import MIB, Trap
from wkflow_runner._wasm.sql_rules import HOST_PREFIX, TRANSACTION_CONTROL, SQLError

_PAGE_BYTES = 4096
_LATEST = 2**63 - 1
_STEPS_BETWEEN_CHECKS = 1000

# The authorizer is not asked about a statement that is already prepared, so the host's own end in
# a comment that no guest can guess.
_HOST_MARK = f" -- {secrets.token_hex(8)}"
_TABLE = """CREATE TABLE IF NOT EXISTS _wasmkeep_actor (
    id TEXT, version TEXT, alarm_at INTEGER, alarm_changes INTEGER, alarm_failures INTEGER)"""
_PUT_ROW = """UPDATE _wasmkeep_actor
    SET version = ?, alarm_at = ?, alarm_changes = ?, alarm_failures = ?"""


class ActorRow(NamedTuple):
    """The host's row in an actor's database."""

    id: str
    version: str | None
    """The digest of the component whose ``on-init`` last succeeded."""
    alarm_at: int | None
    alarm_changes: int
    """How often the actor has set or cleared its alarm."""
    alarm_failures: int


class Storage:
    """With no ``path`` it is in memory. Only a ``durable`` one waits for the disk."""

    def __init__(self, id: str, path: Path | None, *, durable: bool) -> None:
        self.path, self._durable = path, durable
        self.flushes = 0
        self.will_be_deleted = False
        """It is to be deleted when the event ends."""
        self.is_deleted = False
        self._lock = threading.RLock()  # The inspector reads while an event runs.
        self._is_host_statement = self._is_aborted = self._is_listed_on_disk = False
        self._seconds_left = self._budget_s = self._began = 0.0
        self._pages = 0
        self._row: ActorRow | None = None  # None while a rollback could change it.
        self._db = sqlite3.connect(
            path or ":memory:", isolation_level=None, check_same_thread=False
        )
        try:
            self._set_up(id)
        except BaseException:
            self._db.close()
            raise

    def _set_up(self, id: str) -> None:
        if self.path:
            self._db.executescript(
                f"""PRAGMA locking_mode = {"NORMAL" if self._durable else "EXCLUSIVE"};
                PRAGMA synchronous = {"NORMAL" if self._durable else "OFF"};
                PRAGMA journal_mode = {"WAL" if self._durable else "MEMORY"}"""
            )
        self._db.execute("PRAGMA foreign_keys = ON")
        if sys.version_info >= (3, 11):
            self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.SQL_VALUE_BYTES)
        self.read(_TABLE)
        if not (self.path and self.read("SELECT 1 FROM _wasmkeep_actor")):
            self._row = ActorRow(id, None, None, 0, 0)
            self.read("INSERT INTO _wasmkeep_actor VALUES (?, ?, ?, ?, ?)", self._row)
        self._db.set_authorizer(self._authorize)
        self._db.set_progress_handler(self._is_overdue, _STEPS_BETWEEN_CHECKS)

    # What the actor calls.

    def exec(self, sql: str, parameters: Sequence[Any]) -> int:
        before = 0 if self.is_deleted else self._db.total_changes
        self._run(sql, parameters)
        changed = self._db.total_changes - before  # With those of triggers, which do not count.
        return changed if changed < 2 else int(self.read("SELECT changes()")[0][0])

    def exec_durable(self, sql: str, parameters: Sequence[Any]) -> int:
        self._check_usable()
        word = sql_rules.first_word(sql)
        if self._db.in_transaction and word not in ("commit", "end"):
            raise SQLError("not-allowed", "in a transaction, exec-durable takes only COMMIT or END")
        if not self._db.in_transaction and word in TRANSACTION_CONTROL:
            raise SQLError("not-allowed", "exec-durable cannot control a transaction")
        changed = self.exec(sql, parameters)
        self.flush()
        return changed

    def query(self, sql: str, parameters: Sequence[Any]) -> tuple[list[str], list[Any]]:
        description, rows = self._run(sql, parameters)
        return [column[0] for column in description or ()], rows

    def flush(self) -> None:
        self._check_usable()
        if self._db.in_transaction:
            raise SQLError("not-allowed", "flush cannot be used in a transaction")
        self.flushes += 1
        if self._durable and self.path:
            sync(f"{self.path}-wal")
            if not self._is_listed_on_disk:
                sync(self.path.parent)
                self._is_listed_on_disk = True

    def delete_later(self) -> None:
        self.will_be_deleted = True

    def delete_now(self) -> None:
        if not self.is_deleted and self._db.in_transaction:
            raise SQLError("not-allowed", "delete-self-durable cannot be used in a transaction")
        self.delete()

    def set_alarm(self, at: int | None) -> None:
        if not (self.is_deleted or self._is_aborted):
            id, version, _, changes, _ = self.row()
            self._put_row(ActorRow(id, version, at and min(at, _LATEST), changes + 1, 0))

    def get_alarm(self) -> int | None:
        return None if self.is_deleted else self.row().alarm_at

    # What the host calls.

    @contextlib.contextmanager
    def event(self, sql_seconds: float) -> Iterator[None]:
        """Give an event its budgets, and afterwards roll back what it left open."""
        self._seconds_left = self._budget_s = sql_seconds
        [(pages,)] = [(self._pages,)] if self.is_deleted else self.read("PRAGMA page_count")
        if pages != self._pages:
            most = min(limits.DATABASE_BYTES, pages * _PAGE_BYTES + limits.WRITTEN_BYTES)
            self.read(f"PRAGMA max_page_count = {most // _PAGE_BYTES}")
            self._pages = pages
        try:
            yield
        finally:
            self._is_aborted = False
            if not self.is_deleted and self._db.in_transaction:
                self.read("ROLLBACK")

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run a statement of the host's, to which nothing is forbidden."""
        with self._lock:
            self._is_host_statement = True
            try:
                return self._db.execute(sql + _HOST_MARK, parameters).fetchall()
            finally:
                self._is_host_statement = False

    @property
    def changes(self) -> int:
        return self._db.total_changes

    def row(self) -> ActorRow:
        row = self._row or ActorRow(*self.read("SELECT * FROM _wasmkeep_actor")[0])
        if not self._db.in_transaction:
            self._row = row
        return row

    def note_version(self, digest: str) -> None:
        self._put_row(self.row()._replace(version=digest))

    def note_alarm(self, at: int | None, failures: int) -> None:
        row = self.row()
        if (row.alarm_at, row.alarm_failures) != (at, failures):
            self._put_row(row._replace(alarm_at=at, alarm_failures=failures))

    def _put_row(self, row: ActorRow) -> None:
        self._row = None
        self.read(_PUT_ROW, row[1:])
        if not self._db.in_transaction:
            self._row = row

    def copy_to(self, path: Path) -> None:
        if sys.version_info >= (3, 11):
            self._is_host_statement = True
            try:
                path.write_bytes(self._db.serialize())
            finally:
                self._is_host_statement = False
        else:
            with contextlib.closing(sqlite3.connect(path)) as copy:
                copy.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
                self._db.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def delete(self) -> None:
        with self._lock:
            self.will_be_deleted = self.is_deleted = True
            self._db.close()
            if self.path:
                for suffix in ("", "-wal", "-shm"):  # A reader leaves the last two behind.
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                if self._durable:
                    sync(self.path.parent)

    def _run(self, sql: str, parameters: Sequence[Any]) -> tuple[Any, list[Any]]:
        if self._is_aborted and sql_rules.first_word(sql) == "rollback":
            return None, []
        self._check_usable()
        if HOST_PREFIX in sql.lower() and sql_rules.first_word(sql) == "alter":
            raise SQLError("not-allowed", f"names that begin {HOST_PREFIX} are the host's")
        if _size(parameters) > limits.SQL_VALUE_BYTES:
            for value in parameters:
                _check_size(_size([value]), "a value")
        with self._lock:
            was_in_transaction = self._db.in_transaction
            self._began = time.thread_time()
            cursor = self._db.cursor()
            try:
                rows, size = [], 0
                for row in _executed(cursor, sql, parameters):
                    size += _size(row)
                    _check_size(size, "the result")
                    rows.append(row)
                return cursor.description, rows
            except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
                self._is_aborted = was_in_transaction and not self._db.in_transaction
                raise sql_rules.translated(error) from None
            finally:
                cursor.close()
                self._seconds_left -= time.thread_time() - self._began
                if self._seconds_left < 0:
                    raise Trap(f"its SQL took more than the limit of {self._budget_s:g} s of CPU")

    def _check_usable(self) -> None:
        if self.is_deleted:
            raise SQLError("not-allowed", "the actor has deleted itself")
        if self._is_aborted:
            raise SQLError("not-allowed", "SQLite aborted the transaction: only ROLLBACK works")

    def _authorize(self, action: int, first: Any, second: Any, database: Any, _: Any) -> int:
        allowed = self._is_host_statement or sql_rules.is_allowed(action, first, second, database)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def _is_overdue(self) -> bool:
        return not self._is_host_statement and time.thread_time() - self._began > self._seconds_left


def sync(path: str | Path) -> None:
    """Wait until the disk has a file, or the names in a folder."""
    with contextlib.suppress(FileNotFoundError, PermissionError):  # Windows opens no folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _executed(cursor: sqlite3.Cursor, sql: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
    """Parameters are bound in order, also to names, which Python refuses from 3.14."""
    try:
        return cursor.execute(sql, parameters)
    except sqlite3.ProgrammingError as error:
        if "is a named parameter" not in str(error):
            raise
        return cursor.execute(sql, collections.defaultdict(iter(parameters).__next__))


def _size(values: Sequence[Any]) -> int:
    return sum([len(value) if type(value) in (str, bytes) else 8 for value in values])


def _check_size(size: int, what: str) -> None:
    if size > limits.SQL_VALUE_BYTES:
        most = limits.SQL_VALUE_BYTES // MIB
        raise SQLError("quota-exceeded", f"{what} is larger than the limit of {most} MiB")
