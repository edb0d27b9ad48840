"""What is known of every actor without opening its database: its alarm, and its line in a list."""

from __future__ import annotations

import contextlib
import hashlib
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wkflow._core.address import Address
from wkflow_runner._errors import DatabaseError
from wkflow_runner._host.actors import Alarm
from wkflow_runner._log import escape_for_log
from wkflow_runner._wasm.storage import sync

_VERSION = 1
_SET_UP = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS actor (
    number INTEGER PRIMARY KEY, class TEXT NOT NULL, id TEXT NOT NULL,
    alarm_at INTEGER, only_cleans_up INTEGER, state TEXT, summary TEXT,
    UNIQUE (class, id));
CREATE INDEX IF NOT EXISTS by_alarm ON actor (class, alarm_at) WHERE alarm_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_work ON actor (class, alarm_at)
    WHERE alarm_at IS NOT NULL AND NOT only_cleans_up;
PRAGMA user_version = {_VERSION}
"""


class Entry(NamedTuple):
    """All but the alarm is for an actor that is a workflow."""

    alarm_at: int | None
    only_cleans_up: bool = False
    state: str | None = None
    summary: str | None = None
    """The fields of its `Instance`, as a JSON array."""


def actor_file(folder: Path, address: Address) -> Path:
    """An id can be longer than a file's name, and can differ from another only by case."""
    digest = hashlib.sha256(address.id.encode()).hexdigest()[:32]
    return folder / f"{address.class_name}.{digest}.db"


def has_index(folder: Path) -> bool:
    """A file that is empty, or whose making was cut short, is as good as none."""
    if not (folder / "index.db").exists():
        return False
    with contextlib.closing(Index(folder / "index.db", read_only=True)) as index:
        return index.run("PRAGMA user_version") != [(0,)]


class Index:
    """With no ``path`` it is in memory. It raises `DatabaseError`."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        self._path = path
        self._lock = threading.Lock()
        uri = f"{path.as_uri()}?mode={'ro' if read_only else 'rwc'}" if path else ":memory:"
        try:
            self._db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        try:
            [(version,)] = self.run("PRAGMA user_version")
            if version > _VERSION:
                raise self._failure("a newer release wrote it")
            for statement in () if read_only else _SET_UP.split(";"):
                self.run(statement)
        except DatabaseError:
            self._db.close()
            raise

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, cause: object) -> DatabaseError:
        name = escape_for_log(str(self._path or "the list of actors"))
        return DatabaseError(f"cannot use {name}: {cause}")

    def put(self, address: Address, entry: Entry) -> None:
        self.run(
            """INSERT INTO actor VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (class, id)
            DO UPDATE SET alarm_at = ?3, only_cleans_up = ?4, state = ?5, summary = ?6""",
            (*address, *entry),
        )

    def postpone(self, address: Address, until: int) -> None:
        self.run("UPDATE actor SET alarm_at = ? WHERE class = ? AND id = ?", (until, *address))

    def remove(self, address: Address) -> None:
        self.run("DELETE FROM actor WHERE class = ? AND id = ?", address)

    def has(self, address: Address) -> bool:
        return bool(self.run("SELECT 1 FROM actor WHERE class = ? AND id = ?", address))

    def alarm_at(self, address: Address) -> int | None:
        rows = self.run("SELECT alarm_at FROM actor WHERE class = ? AND id = ?", address)
        return rows[0][0] if rows else None

    def due(self, class_name: str, until: int, limit: int) -> list[Alarm]:
        rows = self.run(
            """SELECT alarm_at, number, id FROM actor WHERE class = ? AND alarm_at <= ?
            ORDER BY alarm_at, number LIMIT ?""",
            (class_name, until, limit),
        )
        return [Alarm(*row) for row in rows]

    def next_due_at(self, class_name: str, after: int, *, deletions: bool) -> int | None:
        rows = self.run(
            f"""SELECT alarm_at FROM actor WHERE class = ? AND alarm_at > ?
            {"" if deletions else "AND NOT only_cleans_up"} ORDER BY alarm_at LIMIT 1""",
            (class_name, after),
        )
        return rows[0][0] if rows else None

    def sync(self) -> None:
        if self._path:
            sync(f"{self._path}-wal")

    def close(self) -> None:
        with self._lock:
            self._db.close()
