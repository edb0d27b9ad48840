"""`Store` and `Journal` on SQL. A subclass says how a commit is made, and how an alarm is set."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from wkflow._core.address import Address
from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, Failure, Position, Standing
from wkflow_runner._errors import DatabaseError
from wkflow_runner._instance.records import KEYS_REMEMBERED, NO_RUN, ActiveRun, Row
from wkflow_runner._records import reading, rows
from wkflow_runner._records.cache import Cache, Loaded, size_of
from wkflow_runner._records.journal import STATEMENTS, Change, GatheringJournal
from wkflow_runner._records.packing import pack
from wkflow_runner._records.reading import PageSize, Read

Write: TypeAlias = tuple[str, Sequence[object]]
"""A statement and its parameters."""

ADD_EVENT = rows.insert("events", ("instance", *rows.EVENT))
ADD_INSTANCE = rows.insert("instances", rows.INSTANCE)
_SET_INSTANCE = rows.update(rows.INSTANCE)
SET_STANDING = rows.update(("updated_at", "unfinished_runs", *rows.STANDING))
SET_DUE_AT = rows.update(["due_at"])

_LAST_NUMBER = "(SELECT coalesce(max(number), 0) FROM wkflow_event_keys WHERE instance = ?1)"
_ADD_KEY = f"INSERT INTO wkflow_event_keys VALUES (?1, ?2, {_LAST_NUMBER} + 1)"
_FORGET_KEYS = (
    f"DELETE FROM wkflow_event_keys WHERE instance = ?1 AND number <= {_LAST_NUMBER} - ?2"
)

_IS_OUTCOME = f"name GLOB '{CHILD_EVENT_PREFIX}*'"
_OLDEST = """SELECT key, name FROM wkflow_events WHERE instance = ? AND name = ?
    AND taken_by IS NULL AND key > ? ORDER BY key LIMIT 1"""
_OUTCOMES = f"""SELECT json_group_object(name, key) FROM wkflow_events
    WHERE instance = ? AND {_IS_OUTCOME} AND taken_by IS NULL"""
_MOST_NAMES_ONE_BY_ONE = 8
_SMALL_BYTES = 4_096

_LINK = f"$[{Position._fields.index('child') - Position._fields.index('error_type')}]"
CANCELS = f"""SELECT 'cancel', json_extract(link, '$[0]') || '/' || json_extract(link, '$[1]'), ?2,
        json_extract(link, '$[2]'), x'', NULL, NULL, 0
    FROM (SELECT json_extract(details, '{_LINK}') AS link FROM wkflow_positions
        WHERE instance = ?1 AND kind = 'child' AND state != 'fatal')
    WHERE NOT json_extract(link, '$[3]') AND NOT EXISTS (
        SELECT 1 FROM wkflow_events WHERE instance = ?1 AND name = json_extract(link, '$[2]'))"""
"""The cells of the messages that `Journal.cancel_children` adds, given the key and the time."""


class SqlStore(ABC):
    def __init__(self, read: Read, page_size: PageSize) -> None:
        self.read = read
        self.page_size = page_size
        self.cache = Cache()
        self.unwritten: dict[int, list[Change]] = {}
        """By instance, the endings of attempts that the database refused (R17)."""

    @abstractmethod
    def new_key(self) -> int: ...

    @abstractmethod
    def write(self, writes: list[Write], row: Row | None, now: int | None, sync: bool) -> None:
        """Commit all or nothing. ``row`` is the instance afterwards, if its standing changes."""

    @abstractmethod
    def cancel_children(self, journal: SqlJournal, now: int) -> None:
        """Have the journal add `CANCELS` to the outbox."""

    def commit(
        self,
        key: int,
        changes: Sequence[Change],
        also: Sequence[Write] = (),
        row: Row | None = None,
        now: int | None = None,
        *,
        sync: bool = True,
    ) -> None:
        writes: list[Write] = [(STATEMENTS[name], (key, *cells)) for name, cells in changes]
        self.write([*writes, *also], row, now, sync)
        for name, cells in changes:
            if name == "message":
                self.note_message(*cells[1:3])

    def find(self, address: Address) -> Row | None:
        return self.cache.row(address) or reading.read_row(self.read, address)

    def create(self, row: Row, input: bytes) -> None:
        row = row._replace(key=self.new_key())
        instance = [(ADD_INSTANCE, rows.instance_cells(row))]
        record = Loaded(row, input, [], len(input))
        self.change(row, [("value", ("input", input))], instance, record, row.created_at)

    def add_event(self, row: Row, name: str, payload: bytes, key: bytes | None, now: int) -> None:
        writes: list[Write] = [(ADD_EVENT, (row.key, name, payload, now, None))]
        if key is not None:
            writes += [(_ADD_KEY, (row.key, key)), (_FORGET_KEYS, (row.key, KEYS_REMEMBERED))]
        if row.standing.due_at <= now:
            self.write(writes, None, now, True)
        else:
            self.reschedule(row, now, now, *writes)

    def has_event(self, row: Row, name: str) -> bool:
        sql = "SELECT 1 FROM wkflow_events WHERE instance = ? AND name = ? LIMIT 1"
        return bool(self.read(sql, (row.key, name)))

    def has_key(self, row: Row, key: bytes) -> bool:
        sql = "SELECT 1 FROM wkflow_event_keys WHERE instance = ? AND key = ?"
        return bool(self.read(sql, (row.key, key)))

    def progress(self, row: Row) -> bytes | None:
        progress: bytes | None = reading.read_value(self.read, row.key, "progress")
        return progress

    def page(self, row: Row, part: str, after: int) -> bytes:
        if part in reading.PARTS:
            return pack(reading.read_page(self.read, row.key, reading.SMALL_PAGES, part, after))
        if part == "instance":
            return pack([rows.row_cells(row)])
        return pack([[reading.read_value(self.read, row.key, part)]])

    def read_ahead(self, row: Row) -> int:
        return row.positions

    def reschedule(self, row: Row, due_at: int, now: int, *also: Write) -> None:
        row = row._replace(standing=row.standing._replace(due_at=due_at))
        writes = [(SET_DUE_AT, (due_at, row.key)), *also]
        self.change(row, [], writes, self.cache.take(row.address), now)

    def open(self, row: Row, run: ActiveRun = NO_RUN) -> SqlJournal:
        self.write_unwritten(row.key)
        return SqlJournal(self, row, run)

    def delete(self, row: Row, now: int) -> None:
        self.cache.take(row.address)
        self.unwritten.pop(row.key, None)
        writes = _emptying(row, "values", "positions", "failures", "events", "event_keys")
        writes.append(("DELETE FROM wkflow_instances WHERE key = ?", (row.key,)))
        self.write(writes, None, now, True)

    def load(self, row: Row, record: Loaded | None, must_stop: Callable[[], bool]) -> Loaded:
        """Read what the record lacks: all of it, or at least one page."""
        if record is None:
            input = reading.read_value(self.read, row.key, "input")
            record = Loaded(row, input, [], len(input))
        while len(record.positions) < row.positions:
            positions, size = self.read_positions(row.key, len(record.positions), row.positions)
            if not positions:
                raise DatabaseError(f"position {len(record.positions)} is missing from its record")
            record.positions += positions
            record.size += size
            if must_stop():
                break
        return record

    def read_positions(self, key: int, first: int, count: int) -> tuple[list[Position], int]:
        """A page of a record that has ``count`` of them, and its size in memory."""
        page = reading.read_page(self.read, key, self.page_size, "positions", first - 1)
        positions = [rows.position_of(cells[1:]) for cells in page]
        return positions, sum(map(size_of, positions))

    def change(
        self, row: Row, changes: list[Change], also: list[Write], record: Loaded | None, now: int
    ) -> None:
        """Commit what makes an instance into ``row``, and keep its record at hand."""
        self.commit(row.key, changes, also, row, now)
        # Whoever waits for its result is about to ask, so a small one stays a while.
        ending = len(row.standing.output or row.standing.error or "")
        if record is not None and (not row.standing.is_over or record.size + ending < _SMALL_BYTES):
            record.row = row
            self.cache.put(record)
        self.note_due(row)

    def note_due(self, row: Row) -> None:  # noqa: B027
        """Told after an instance's new time is committed."""

    def note_message(self, target: str, due_at: int) -> None:  # noqa: B027
        """Told after a message for the outbox is committed."""

    def write_unwritten(self, key: int) -> None:
        if key in self.unwritten:
            self.commit(key, self.unwritten[key])
            del self.unwritten[key]


class SqlJournal(GatheringJournal):
    """The record is read only if it is asked for, so a cancel costs little however long it is."""

    def __init__(self, store: SqlStore, row: Row, run: ActiveRun) -> None:
        super().__init__(row.address.id, row.run_id)
        self.row = row
        self.writes: list[Write] = []
        """What `close` or `restart` commits after the changes."""
        self.record = store.cache.take(row.address)
        # A call may come while a run has the record. What that call reads must not be cached.
        self._may_cache = run is not NO_RUN or self.record is not None
        self._store = store
        self._run = run

    @cached_property
    def input(self) -> bytes:
        return self._loaded.input

    @cached_property
    def positions(self) -> list[Position]:  # type: ignore[override]
        return self._loaded.positions

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        replaced = size_of(self.positions[index]) if index < len(self.positions) else 0
        self._loaded.size += size_of(position) - replaced
        super().put(index, position, failure)

    def untaken_events(self, after: Mapping[str, int]) -> list[tuple[int, str]]:
        read, instance = self._store.read, self.row.key
        found = []
        if len(after) > _MOST_NAMES_ONE_BY_ONE:  # Those of many children are read all at once.
            outcomes = json.loads(read(_OUTCOMES, (instance,))[0][0])
            found = [(key, name) for name, key in outcomes.items() if key > after.get(name, key)]
            after = {n: key for n, key in after.items() if not n.startswith(CHILD_EVENT_PREFIX)}
        for name, last in after.items():
            found += [(key, name) for key, _ in read(_OLDEST, (instance, name, last))]
        return found

    def has_event(self, name: str) -> bool:
        return self._store.has_event(self.row, name)

    def payload(self, key: int) -> bytes:
        [(payload,)] = self._store.read("SELECT payload FROM wkflow_events WHERE key = ?", (key,))
        return bytes(payload)

    def cancel_children(self, now: int) -> None:
        record = self.record
        is_whole = record is not None and len(record.positions) >= self.row.positions
        if not (record and is_whole) or any(position.child for position in record.positions):
            self._store.cancel_children(self, now)

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        with self._run.lock:
            if self._run.was_cancelled:
                return False
            self.put(index, attempt)
            changes, self.changes = self.changes, []
            self._store.commit(self.row.key, changes)
            return True

    def commit_ending(self) -> None:
        # The next attempt, or the end of the run, syncs this before any effect or answer follows.
        changes, self.changes = self.changes, []
        try:
            self._store.commit(self.row.key, changes, sync=False)
        except DatabaseError:
            self._store.unwritten.setdefault(self.row.key, []).extend(changes)
            raise

    def close(self, standing: Standing, now: int) -> None:
        count = max(self.row.positions, len(self.record.positions) if self.record else 0)
        row = self.row._replace(
            positions=count, standing=standing, updated_at=now, unfinished_runs=0
        )
        self.writes.append((SET_STANDING, (now, 0, *rows.standing_cells(standing), row.key)))
        record = self.record if self._may_cache else None
        self._store.change(row, self.changes, self.writes, record, now)

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        row = self.row.restarted(run_id, now)
        used = f"DELETE FROM wkflow_events WHERE instance = ? AND (taken_by >= 0 OR {_IS_OUTCOME})"
        self.writes += _emptying(row, "positions", "failures")
        self.writes += [(used, (row.key,)), (_SET_INSTANCE, (*rows.instance_cells(row), row.key))]
        self.changes.append(("value", ("input", input)))
        self._store.change(row, self.changes, self.writes, Loaded(row, input, [], len(input)), now)

    @cached_property
    def _loaded(self) -> Loaded:
        self.record = self._store.load(self.row, self.record, lambda: False)
        return self.record


def _emptying(row: Row, *tables: str) -> list[Write]:
    return [(f"DELETE FROM wkflow_{table} WHERE instance = ?", (row.key,)) for table in tables]
