"""`Store` and `Journal` on the actor's database and its one alarm."""

from __future__ import annotations

import functools
import json
from collections.abc import Collection

from wit_world.imports import storage

from wkflow._core.address import Address
from wkflow_runner._engine.records import (
    CHILD_EVENT_PREFIX,
    Crash,
    Failure,
    Position,
    Standing,
    details_of,
)
from wkflow_runner._errors import DatabaseError
from wkflow_runner._guest import parcels, sql
from wkflow_runner._guest.record import read_record
from wkflow_runner._guest.sql import Write
from wkflow_runner._instance.records import Errand, Parent, Row

_FIND = f"""SELECT alarm_at, (SELECT min(due_at) FROM wkflow_parcels), run_id, first_run_id, parent,
    (SELECT coalesce(max(position) + 1, 0) FROM wkflow_positions), {", ".join(Standing._fields)}
    FROM wkflow_instance"""
_CREATE = """INSERT INTO wkflow_instance
    (run_id, first_run_id, parent, created_at, updated_at, alarm_at, due_at, state)
    VALUES (?1, ?1, ?2, ?3, ?3, ?3, ?3, 'running')"""
_SET_STANDING = f"""UPDATE wkflow_instance SET alarm_at = ?, updated_at = coalesce(?, updated_at),
    {", ".join(f"{name} = ?" for name in Standing._fields)}"""
_PUT = "INSERT OR REPLACE INTO wkflow_positions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ADD_FAILURE = "INSERT INTO wkflow_failures VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_IS_OUTCOME = f"name GLOB '{CHILD_EVENT_PREFIX}*'"


class Store:
    """The one instance that this actor is, for the length of one event."""

    def __init__(self, address: Address) -> None:
        if _unwritten:
            sql.commit(_unwritten, durably=False)
            _unwritten.clear()
        self.row: Row | None = None
        self.parcels_due_at: int | None = None
        self.alarm_at: int | None = None
        """What this event has set the alarm to."""
        self._rang_at: int | None = None
        self._now = self._old_alarm_at = 0
        for found in sql.query(_FIND):
            self._old_alarm_at, self.parcels_due_at, run_id, first, parent, count, *standing = found
            parent = Parent.parse(parent)
            self.row = Row(address, 0, run_id, first, parent, count, Standing._make(standing))

    def note_alarm_rang(self, now: int) -> None:
        self._rang_at, self._now = min(self._old_alarm_at, now), now

    def find(self, address: Address) -> Row | None:
        return self.row

    def create(
        self, address: Address, run_id: str, input: bytes, parent: Parent | None, now: int
    ) -> None:
        instance = (_CREATE, (run_id, parent and str(parent), now))
        sql.commit([instance, ("INSERT INTO wkflow_input VALUES (?)", (input,))], now, durably=True)
        self.row = Row(address, 0, run_id, run_id, parent, 0, Standing("running", now))

    def add_event(self, row: Row, name: str, payload: bytes, now: int) -> None:
        event = ("INSERT INTO wkflow_events VALUES (NULL, ?, ?, NULL, ?)", (name, now, payload))
        self.commit([event], row.standing._replace(due_at=min(row.standing.due_at, now)))

    def has_event(self, row: Row, name: str) -> bool:
        return name in self.outcomes

    def reschedule(self, row: Row, due_at: int, now: int) -> None:
        self.commit([], row.standing._replace(due_at=due_at))

    def open(self, row: Row) -> Journal:
        return Journal(self, row)

    def delete(self, row: Row, now: int) -> None:
        sql.checked(storage.delete_self_durable)
        self.row = None

    @functools.cached_property
    def outcomes(self) -> dict[str, int | None]:
        """The names of the children's outcomes, each with its key unless a wait has taken it.

        A parent asks about each of its children, so they are read all at once.
        """
        [[found]] = sql.query(
            f"""SELECT json_group_object(name, CASE WHEN taken_by IS NULL THEN key END)
            FROM wkflow_events WHERE {_IS_OUTCOME}"""
        )
        return dict(json.loads(found))

    def commit(
        self,
        writes: list[Write],
        standing: Standing,
        updated_at: int | None = None,
        *,
        durably: bool = True,
    ) -> None:
        """Make these writes, and set the standing and the alarm."""
        alarm_at = standing.due_at
        if self.parcels_due_at is not None:
            alarm_at = min(alarm_at, self.parcels_due_at)
        if self._rang_at is not None and alarm_at <= self._now:
            # Some hosts drop an alarm that is set to the time at which it rang. Any earlier time
            # rings at once, too.
            alarm_at = max(self._rang_at - 1, 0)
        writes = [*writes, (_SET_STANDING, (alarm_at, updated_at, *standing))]
        sql.commit(writes, None if alarm_at == self.alarm_at else alarm_at, durably=durably)
        self.alarm_at = alarm_at


_unwritten: list[Write] = []
"""The ending of an attempt that the database refused (R17). It lasts as long as this memory."""


class Journal:
    """Changes gather here, and a step waits once for the disk."""

    def __init__(self, store: Store, row: Row) -> None:
        self.id, self.run_id = row.address.id, row.run_id
        self.input, self.positions = read_record()
        self._store = store
        self._fallback = row.standing
        self._changed: dict[int, Position] = {}
        self._writes: list[Write] = []
        self._errands: list[Errand] = []
        self._errands_due_at = 0
        self._names: dict[int, str] = {}
        self._last_taken: dict[str, int] = {}  # The database does not yet know of these.

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        self.positions[index : index + 1] = (position,)
        self._changed[index] = position
        if f := failure:
            origin = (f.error, f.error_type, f.place, f.traceback)
            self._writes.append(
                (_ADD_FAILURE, (index, f.attempt, f.started_at, f.ended_at, *origin))
            )

    def oldest_events(self, names: Collection[str]) -> list[tuple[int, str]]:
        found = {key: name for name in names if (key := self._oldest(name)) is not None}
        self._names |= found
        return sorted(found.items())

    def take_event(self, key: int, index: int) -> bytes:
        self._last_taken[self._names[key]] = key
        self._writes.append(("UPDATE wkflow_events SET taken_by = ? WHERE key = ?", (index, key)))
        [[payload]] = sql.query("SELECT payload FROM wkflow_events WHERE key = ?", key)
        return bytes(payload)

    def set_progress(self, progress: bytes) -> None:
        raise NotImplementedError

    def add_errand(self, errand: Errand, now: int) -> None:
        self._errands.append(errand)
        self._errands_due_at = self._store.parcels_due_at = now

    def add_crash(self, crash: Crash) -> None:
        origin = (crash.error, crash.error_type, crash.place, crash.traceback)
        self._writes.append((_ADD_FAILURE, (None, None, crash.at, crash.at, *origin)))

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        self.put(index, attempt)
        self._store.commit(self._take_writes(), self._fallback)
        return True

    def commit_ending(self) -> None:
        # The next attempt, or the end of the run, is durable before any effect or answer follows.
        writes = self._take_writes()
        try:
            self._store.commit(writes, self._fallback, durably=False)
        except DatabaseError:
            _unwritten.extend(writes)
            raise

    def close(self, standing: Standing, now: int) -> None:
        self._store.commit(self._take_writes(), standing, now)

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        self._changed.clear()
        writes: list[Write] = [
            *self._take_writes(),
            ("DELETE FROM wkflow_positions", ()),
            ("DELETE FROM wkflow_failures", ()),
            (f"DELETE FROM wkflow_events WHERE taken_by IS NOT NULL OR {_IS_OUTCOME}", ()),
            ("UPDATE wkflow_input SET input = ?", (input,)),
            ("UPDATE wkflow_instance SET run_id = ?, restarts = restarts + 1", (run_id,)),
        ]
        self._store.commit(writes, Standing("running", now), now)

    def _oldest(self, name: str) -> int | None:
        if name.startswith(CHILD_EVENT_PREFIX):
            return None if name in self._last_taken else self._store.outcomes.get(name)
        [[key]] = sql.query(
            "SELECT min(key) FROM wkflow_events WHERE name = ? AND taken_by IS NULL AND key > ?",
            name,
            self._last_taken.get(name, 0),
        )
        return None if key is None else int(key)

    def _take_writes(self) -> list[Write]:
        writes, self._writes = self._writes, []
        for index, p in self._changed.items():
            times = (p.reached_at, p.ended_at, p.wake_at, p.attempts, p.attempted_at)
            outcome = (details_of(p), p.error, p.result)
            writes.append((_PUT, (index, p.kind, p.name, p.state, *times, *outcome)))
        self._changed.clear()
        if self._errands:
            writes += parcels.packed(self._errands, self._errands_due_at)
            self._errands = []
        return writes
