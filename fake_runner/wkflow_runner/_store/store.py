"""Reading and changing instances. Whoever changes one must hold its turn (R18)."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from wkflow_runner._clock import END_OF_TIME
from wkflow_runner._engine.records import FINISHED, Position, Standing
from wkflow_runner._errors import DatabaseError
from wkflow_runner._history.records import History
from wkflow_runner._log import log
from wkflow_runner._store.cache import Cache, Loaded, Row, loaded, size_of
from wkflow_runner._store.catalog import COUNT_POSITIONS, read_record
from wkflow_runner._store.database import Database, Write

_FIND = f"""SELECT key, run_id, {COUNT_POSITIONS},
    state, due_at, wake_at, waiting_for, crashes, last_crash, output, error
    FROM instances WHERE class = ? AND id = ?"""
_ADD_INSTANCE = """INSERT INTO instances
    (key, class, id, run_id, forked_from, forked_at, created_at, updated_at, due_at, state)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'running')"""
_ADD_INPUT = "INSERT INTO inputs VALUES (?, ?)"
_ADD_EVENT = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)"
# Unlike a REPLACE, this leaves the index alone, so a step's ending writes one page and not two.
_PUT_POSITION = """INSERT INTO positions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (instance, position) DO UPDATE SET state = excluded.state,
    ended_at = excluded.ended_at, wake_at = excluded.wake_at, attempts = excluded.attempts,
    attempted_at = excluded.attempted_at, result = excluded.result, error = excluded.error"""
_ADD_FAILURE = "INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?)"
_SET_DUE_AT = "UPDATE instances SET due_at = ? WHERE key = ?"
_SET_STANDING = """UPDATE instances SET state = ?, due_at = ?, wake_at = ?, waiting_for = ?,
    crashes = ?, last_crash = ?, output = ?, error = ?, updated_at = ? WHERE key = ?"""
_SET_CLOCK = "UPDATE clock SET now = max(coalesce(now, 0), ?)"


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache = Cache()
        # The endings of attempts that could not be written (R17), by instance.
        self._unwritten: dict[int, list[Write]] = {}
        [(last_key, clock)] = database.read(
            "SELECT (SELECT max(key) FROM instances), (SELECT now FROM clock)"
        )
        self._keys = itertools.count((last_key or 0) + 1)
        self.left_off_at: int | None = clock

    def find(self, address: str) -> Row | None:
        if cached := self._cache.row(address):
            return cached
        rows = self._database.read(_FIND, address.split("/", 1))
        if not rows:
            return None
        row = rows[0]
        return Row(address, row[0], row[1], row[2], Standing._make(row[3:]))

    def due(self, class_name: str, until: int, limit: int) -> list[tuple[int, int, str]]:
        """The time, key and address of the instances that fall due first."""
        return self._database.read(
            """SELECT due_at, key, class || '/' || id FROM instances
            WHERE class = ? AND due_at <= ? ORDER BY due_at, key LIMIT ?""",
            (class_name, until, limit),
        )

    def next_due_at(self, class_names: Iterable[str], after: int, *, deletions: bool) -> int:
        sql = """SELECT due_at FROM instances WHERE class = ? AND due_at > ?
            AND (? OR state IN ('running', 'waiting')) ORDER BY due_at LIMIT 1"""
        firsts = (self._database.read(sql, (name, after, deletions)) for name in class_names)
        return min((rows[0][0] for rows in firsts if rows), default=END_OF_TIME)

    def waiting_for(self, class_name: str, event: str, id: str | None) -> list[str]:
        rows = self._database.read(
            "SELECT id FROM instances WHERE class = ? AND waiting_for = ? AND id = coalesce(?, id)",
            (class_name, event, id),
        )
        return [f"{class_name}/{id}" for (id,) in rows]

    def create(self, address: str, run_id: str, input: bytes, now: int) -> Row:
        key = next(self._keys)
        instance = (key, *address.split("/", 1), run_id, None, None, now, now, now)
        self._commit([(_ADD_INSTANCE, instance), (_ADD_INPUT, (key, input))], now)
        row = Row(address, key, run_id, 0, Standing("running", now))
        self._cache.put(Loaded(row, input, [], len(input)))
        return row

    def create_from(self, history: History) -> None:
        """Create a running instance that already has a record."""
        key, new = next(self._keys), history.instance
        now = new.created_at
        origin = (new.forked_from, new.forked_at)
        writes: list[Write] = [
            (_ADD_INSTANCE, (key, new.class_name, new.id, new.run_id, *origin, now, now, now)),
            (_ADD_INPUT, (key, history.input)),
        ]
        for index, position in enumerate(history.positions):
            writes += _position_writes(key, index, position, 0)
        for event in history.events:
            writes.append(
                (_ADD_EVENT, (key, event.name, event.received_at, event.taken_by, event.payload))
            )
        self._commit(writes, now)

    def add_event(self, row: Row, name: str, payload: bytes, now: int) -> None:
        event = (_ADD_EVENT, (row.key, name, now, None, payload))
        if row.standing.due_at <= now:
            self._commit([event], now)
        else:
            self.reschedule(row, now, now, event)

    def reschedule(self, row: Row, due_at: int, now: int, *also: Write) -> None:
        record = self._cache.take(row.address)
        self._commit([*also, (_SET_DUE_AT, (due_at, row.key))], now)
        if record is not None:
            record.row = row._replace(standing=row.standing._replace(due_at=due_at))
            self._cache.put(record)

    def finish(self, row: Row, standing: Standing, now: int) -> None:
        """End an instance between its runs."""
        self._write_unwritten(row.key)
        self._cache.take(row.address)
        self._commit([(_SET_STANDING, (*standing, now, row.key))], now)

    def delete(self, row: Row, now: int) -> None:
        tables = ("inputs", "positions", "failures", "events")
        writes: list[Write] = [(f"DELETE FROM {t} WHERE instance = ?", (row.key,)) for t in tables]
        self._commit([*writes, ("DELETE FROM instances WHERE key = ?", (row.key,))], now)

    def journal(self, row: Row) -> StoredJournal:
        self._write_unwritten(row.key)
        record = self._cache.take(row.address) or loaded(row, *read_record(self._database, row.key))
        return StoredJournal(self, record)

    def record_time(self, now: int) -> None:
        self._commit([], now)

    def close(self) -> None:
        try:
            for key in list(self._unwritten):
                self._write_unwritten(key)
        except DatabaseError as error:
            log.error("%s; the steps whose results are lost will run again", error)
        finally:
            self._database.close()

    def _write_unwritten(self, key: int) -> None:
        if key in self._unwritten:
            self._database.commit(self._unwritten[key])
            del self._unwritten[key]

    def _commit(self, writes: list[Write], now: int) -> None:
        if self._database.is_durable and now > (self.left_off_at or 0):
            self._database.commit([*writes, (_SET_CLOCK, (now,))])
            self.left_off_at = now
        elif writes:
            self._database.commit(writes)


class StoredJournal:
    """The engine's `Journal`. Changes gather here, and a step costs one sync."""

    def __init__(self, store: Store, record: Loaded) -> None:
        row = record.row
        self.id = row.address.partition("/")[2]
        self.run_id = row.run_id
        self.input = record.input
        self.positions = record.positions
        self._store = store
        self._database = store._database
        self._key = row.key
        self._record = record
        self._writes: list[Write] = []
        self._last_taken: dict[str, int] = {}

    def put(self, index: int, position: Position) -> None:
        known_failures = 0
        if index < len(self.positions):
            replaced = self.positions.pop()
            known_failures = len(replaced.failures)
            self._record.size -= size_of(replaced)
        self.positions.append(position)
        self._record.size += size_of(position)
        self._writes += _position_writes(self._key, index, position, known_failures)

    def take_event(self, name: str, index: int) -> bytes | None:
        # The database does not yet know what this run has taken.
        rows = self._database.read(
            """SELECT key, payload FROM events WHERE instance = ? AND taken_by IS NULL
            AND name = ? AND key > ? ORDER BY key LIMIT 1""",
            (self._key, name, self._last_taken.get(name, 0)),
        )
        if not rows:
            return None
        key, payload = rows[0]
        self._last_taken[name] = key
        self._writes.append(("UPDATE events SET taken_by = ? WHERE key = ?", (index, key)))
        return bytes(payload)

    def commit_attempt(self) -> None:
        writes, self._writes = self._writes, []
        self._database.commit(writes)

    def commit_ending(self) -> None:
        # The next attempt, or the end of the run, syncs this before any effect or answer follows.
        writes, self._writes = self._writes, []
        try:
            self._database.commit(writes, sync=False)
        except DatabaseError:
            self._store._unwritten[self._key] = writes
            raise

    def close(self, standing: Standing, now: int) -> None:
        """Commit the end of the run."""
        self._store._commit([*self._writes, (_SET_STANDING, (*standing, now, self._key))], now)
        if standing.state not in FINISHED:
            record = self._record
            record.row = Row(*record.row[:3], len(self.positions), standing)
            self._store._cache.put(record)


def _position_writes(key: int, index: int, p: Position, known_failures: int) -> list[Write]:
    times = (p.reached_at, p.ended_at, p.wake_at, p.attempts, p.attempted_at)
    writes: list[Write] = [
        (_PUT_POSITION, (key, index, p.kind, p.name, p.state, *times, p.result, p.error))
    ]
    for f in p.failures[known_failures:]:
        writes.append((_ADD_FAILURE, (key, index, f.attempt, f.started_at, f.ended_at, f.error)))
    return writes
