"""What is known of every actor without opening its database: its alarm, and its line in a list."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wkflow._core.address import Address
from wkflow_runner._actors.wasm.storage import sync
from wkflow_runner._host.actors import Alarm

_SCHEMA = """
CREATE TABLE IF NOT EXISTS actor (
    number INTEGER PRIMARY KEY, class TEXT NOT NULL, id TEXT NOT NULL,
    alarm_at INTEGER, only_cleans_up INTEGER, state TEXT, created_at INTEGER, summary TEXT,
    UNIQUE (class, id));
CREATE INDEX IF NOT EXISTS by_alarm ON actor (class, alarm_at) WHERE alarm_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_work ON actor (class, alarm_at)
    WHERE alarm_at IS NOT NULL AND NOT only_cleans_up;
CREATE INDEX IF NOT EXISTS by_age ON actor (created_at) WHERE state IS NOT NULL;
"""


class Entry(NamedTuple):
    """All but the alarm is for an actor that is a workflow."""

    alarm_at: int | None
    only_cleans_up: bool = False
    state: str | None = None
    created_at: int | None = None
    summary: str | None = None
    """Its `Instance`, as JSON."""


class Index:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._db = sqlite3.connect(
            path or ":memory:", isolation_level=None, check_same_thread=False
        )
        try:
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;"
                f"PRAGMA journal_mode = WAL; {_SCHEMA}"
            )
        except BaseException:
            self._db.close()
            raise

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    def put(self, address: Address, entry: Entry) -> None:
        self.run(
            """INSERT INTO actor VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (class, id)
            DO UPDATE SET alarm_at = excluded.alarm_at, only_cleans_up = excluded.only_cleans_up,
                state = excluded.state, created_at = excluded.created_at,
                summary = excluded.summary""",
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
