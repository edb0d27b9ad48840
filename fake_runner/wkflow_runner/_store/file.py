"""The store of a runner with a file."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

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
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._instance.records import Errand, Parent, Row
from wkflow_runner._log import log
from wkflow_runner._store.cache import Cache, Loaded, size_of
from wkflow_runner._store.contract import Due, Waiting, Wake, ignore
from wkflow_runner._store.database import Database, Write
from wkflow_runner._store.file_errands import FileErrands, errand_write
from wkflow_runner._store.reading import COUNT_POSITIONS, FileListing, read_input, read_positions

_FIND = f"""SELECT key, run_id, coalesce(first_run_id, run_id), parent, {COUNT_POSITIONS},
    {", ".join(Standing._fields)} FROM instances WHERE class = ? AND id = ?"""
_ADD_INSTANCE = """INSERT INTO instances
    (key, class, id, run_id, parent, forked_from, forked_at, created_at, updated_at, due_at, state)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'running')"""
_PUT_INPUT = "INSERT OR REPLACE INTO inputs VALUES (?, ?)"
_ADD_EVENT = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)"
# Unlike a REPLACE, this leaves the index alone, so a step's ending writes one page and not two.
_PUT_POSITION = """INSERT INTO positions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (instance, position) DO UPDATE SET state = excluded.state,
    ended_at = excluded.ended_at, wake_at = excluded.wake_at, attempts = excluded.attempts,
    attempted_at = excluded.attempted_at, result = excluded.result, error = excluded.error,
    details = excluded.details"""
_ADD_FAILURE = "INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_SET_DUE_AT = "UPDATE instances SET due_at = ? WHERE key = ?"
_SET_STANDING = f"""UPDATE instances SET {" = ?, ".join(Standing._fields)} = ?, updated_at = ?
    WHERE key = ?"""
_SET_CLOCK = "UPDATE clock SET now = max(coalesce(now, 0), ?)"
_HAS_WORK = "(state IN ('running', 'waiting') OR undoing IS NOT NULL)"
_OF_ONE_RUN = ("positions", "failures", "crashes")


class FileStore:
    def __init__(self, database: Database) -> None:
        self.on_due: Wake = ignore
        self.errands = FileErrands(database)
        self.listing = FileListing(database)
        self._database = database
        self._cache = Cache()
        # The endings of attempts that could not be written (R17), by instance.
        self._unwritten: dict[int, tuple[list[Write], list[Waiting]]] = {}
        [(last_key, clock)] = database.read(
            "SELECT (SELECT max(key) FROM instances), (SELECT now FROM clock)"
        )
        self._keys = itertools.count((last_key or 0) + 1)
        self.left_off_at: int | None = clock

    def find(self, address: Address) -> Row | None:
        if cached := self._cache.row(address):
            return cached
        for row in self._database.read(_FIND, address):
            standing = Standing._make((*row[5:-1], bool(row[-1])))
            return Row(address, row[0], row[1], row[2], Parent.parse(row[3]), row[4], standing)
        return None

    def create(
        self, address: Address, run_id: str, input: bytes, parent: Parent | None, now: int
    ) -> None:
        key = next(self._keys)
        instance = (key, *address, run_id, parent and str(parent), None, None, now, now, now)
        row = Row(address, key, run_id, run_id, parent, 0, Standing("running", now))
        writes: list[Write] = [(_ADD_INSTANCE, instance), (_PUT_INPUT, (key, input))]
        self._change(row, writes, Loaded(row, input, [], len(input)), now)

    def create_from(self, history: History, errands: Sequence[Errand]) -> None:
        key, new = next(self._keys), history.instance
        address, now = Address(new.class_name, new.id), new.created_at
        origin = (None, new.forked_from, new.forked_at)
        writes: list[Write] = [
            (_ADD_INSTANCE, (key, *address, new.run_id, *origin, now, now, now)),
            (_PUT_INPUT, (key, history.input)),
        ]
        for index, position in enumerate(history.positions):
            writes.append(_position_write(key, index, position))
            writes += (_failure_write(key, index, failure) for failure in position.failures)
        for e in history.events:
            writes.append((_ADD_EVENT, (key, e.name, e.received_at, e.taken_by, e.payload)))
        waiting = [Waiting(errand, 0, now) for errand in errands]
        self._commit([*writes, *map(errand_write, waiting)], now)
        self.on_due(address, now)
        self.errands.announce(waiting)

    def add_event(self, row: Row, name: str, payload: bytes, now: int) -> None:
        event = (_ADD_EVENT, (row.key, name, now, None, payload))
        if row.standing.due_at <= now:
            self._commit([event], now)
        else:
            self.reschedule(row, now, now, event)

    def has_event(self, row: Row, name: str) -> bool:
        sql = "SELECT 1 FROM events WHERE instance = ? AND name = ? LIMIT 1"
        return bool(self._database.read(sql, (row.key, name)))

    def reschedule(self, row: Row, due_at: int, now: int, *also: Write) -> None:
        row = row._replace(standing=row.standing._replace(due_at=due_at))
        writes = [*also, (_SET_DUE_AT, (due_at, row.key))]
        self._change(row, writes, self._cache.take(row.address), now)

    def open(self, row: Row) -> FileJournal:
        self._write_unwritten(row.key)
        record = self._cache.take(row.address)
        if record is None:
            input = read_input(self._database, row.key)
            record = Loaded(row, input, [], len(input))
        if len(record.positions) < row.positions:
            rest = read_positions(self._database, row.key, len(record.positions))
            record.positions += rest
            record.size += sum(map(size_of, rest))
        return FileJournal(self, record)

    def delete(self, row: Row, now: int) -> None:
        writes = _emptying(row, "inputs", "events", *_OF_ONE_RUN)
        self._commit([*writes, ("DELETE FROM instances WHERE key = ?", (row.key,))], now)

    def due(self, class_name: str, until: int, limit: int) -> list[Due]:
        return self._database.read(
            """SELECT due_at, key, id FROM instances
            WHERE class = ? AND due_at <= ? ORDER BY due_at, key LIMIT ?""",
            (class_name, until, limit),
        )

    def next_due_at(self, class_name: str, after: int, *, deletions: bool) -> int | None:
        rows = self._database.read(
            f"""SELECT due_at FROM instances WHERE class = ? AND due_at > ? AND (? OR {_HAS_WORK})
            ORDER BY due_at LIMIT 1""",
            (class_name, after, deletions),
        )
        return rows[0][0] if rows else None

    def waiting_for(self, class_name: str, event: str) -> list[str]:
        rows = self._database.read(
            """SELECT id FROM instances
            WHERE class = ? AND instr(char(10) || waiting_for || char(10), ?) ORDER BY key""",
            (class_name, f"\n{event}\n"),
        )
        return [id for (id,) in rows]

    def first_fork(self, original: Instance) -> str | None:
        rows = self._database.read(
            """SELECT id FROM instances WHERE class = ? AND forked_from = ? AND created_at >= ?
            ORDER BY key LIMIT 1""",
            (original.class_name, original.id, original.created_at),
        )
        return rows[0][0] if rows else None

    def record_time(self, now: int) -> None:
        self._commit([], now)

    def go_back_to(self, now: int) -> None:
        """For a clock that is behind the file's: what was already due by that one is due now."""
        times = (now, now, self.left_off_at)
        was_due = "SET due_at = ? WHERE due_at > ? AND due_at <= ?"
        has_news = """state = 'running' OR undoing IS NOT NULL OR (state = 'waiting' AND
            EXISTS (SELECT 1 FROM events WHERE instance = instances.key AND taken_by IS NULL))"""
        if now < (self.left_off_at or 0):
            instances = f"UPDATE instances {was_due} AND ({has_news})"
            self._database.commit([(instances, times), (f"UPDATE errands {was_due}", times)])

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
            writes, errands = self._unwritten[key]
            self._database.commit(writes)
            del self._unwritten[key]
            self.errands.announce(errands)

    def _change(self, row: Row, writes: list[Write], record: Loaded | None, now: int) -> None:
        """Commit the writes that make an instance into ``row``."""
        try:
            self._commit(writes, now)
            if record is not None and not row.standing.is_over:
                record.row = row
                self._cache.put(record)
        finally:  # Ctrl-C may follow the commit. A run with nothing due does nothing.
            self.on_due(row.address, row.standing.due_at)

    def _commit(self, writes: list[Write], now: int) -> None:
        if now > (self.left_off_at or 0):
            self._database.commit([*writes, (_SET_CLOCK, (now,))])
            self.left_off_at = now
        elif writes:
            self._database.commit(writes)


class FileJournal:
    """Changes gather here, and a step costs one sync."""

    def __init__(self, store: FileStore, record: Loaded) -> None:
        self._row = row = record.row
        self.id = row.address.id
        self.run_id = row.run_id
        self.input = record.input
        self.positions = record.positions
        self._store = store
        self._database = store._database
        self._record = record
        self._writes: list[Write] = []
        self._errands: list[Waiting] = []
        self._last_taken: dict[str, int] = {}
        self._found: dict[int, tuple[str, bytes]] = {}

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        if index < len(self.positions):
            self._record.size -= size_of(self.positions[index])
        self.positions[index : index + 1] = (position,)
        self._record.size += size_of(position)
        self._writes.append(_position_write(self._row.key, index, position))
        if failure is not None:
            self._writes.append(_failure_write(self._row.key, index, failure))

    def oldest_events(self, names: Collection[str]) -> list[tuple[int, str]]:
        # The database does not yet know what this run has taken.
        sql = """SELECT key, name, payload FROM events WHERE instance = ? AND name = ?
            AND taken_by IS NULL AND key > ? ORDER BY key LIMIT 1"""
        asked = ((self._row.key, name, self._last_taken.get(name, 0)) for name in names)
        found = {row[0]: row[1:] for one in asked for row in self._database.read(sql, one)}
        self._found |= found
        return [(key, found[key][0]) for key in sorted(found)]

    def take_event(self, key: int, index: int) -> bytes:
        name, payload = self._found.pop(key)
        self._last_taken[name] = key
        self._writes.append(("UPDATE events SET taken_by = ? WHERE key = ?", (index, key)))
        return payload

    def set_progress(self, progress: bytes) -> None:
        raise NotImplementedError

    def add_errand(self, errand: Errand, now: int) -> None:
        self._errands.append(Waiting(errand, 0, now))
        self._writes.append(errand_write(self._errands[-1]))

    def add_crash(self, c: Crash) -> None:
        values = (self._row.key, c.at, c.error, c.error_type, c.place, c.traceback)
        self._writes.append(("INSERT INTO crashes VALUES (NULL, ?, ?, ?, ?, ?, ?)", values))

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        self.put(index, attempt)
        writes, errands = self._hand_over()
        self._database.commit(writes)
        self._store.errands.announce(errands)
        return True

    def commit_ending(self) -> None:
        # The next attempt, or the end of the run, syncs this before any effect or answer follows.
        writes, errands = self._hand_over()
        try:
            self._database.commit(writes, sync=False)
        except DatabaseError:
            unwritten = self._store._unwritten.setdefault(self._row.key, ([], []))
            unwritten[0].extend(writes)
            unwritten[1].extend(errands)
            raise
        self._store.errands.announce(errands)

    def close(self, standing: Standing, now: int) -> None:
        writes, errands = self._hand_over()
        row = Row(*self._row[:5], len(self.positions), standing)
        writes.append((_SET_STANDING, (*standing, now, row.key)))
        self._store._change(row, writes, self._record, now)
        self._store.errands.announce(errands)

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        key = self._row.key
        used_events = """DELETE FROM events WHERE instance = ?
            AND (taken_by IS NOT NULL OR instr(name, ?) = 1)"""
        new_run = """UPDATE instances SET first_run_id = coalesce(first_run_id, run_id), run_id = ?,
            restarts = restarts + 1 WHERE key = ?"""
        self._writes += _emptying(self._row, *_OF_ONE_RUN)
        self._writes += [(used_events, (key, CHILD_EVENT_PREFIX)), (new_run, (run_id, key))]
        self._writes.append((_PUT_INPUT, (key, input)))
        self._row, self.positions = self._row._replace(run_id=run_id), []
        self._record = Loaded(self._row, input, self.positions, len(input))
        self.close(Standing("running", now), now)

    def _hand_over(self) -> tuple[list[Write], list[Waiting]]:
        gathered = (self._writes, self._errands)
        self._writes, self._errands = [], []
        return gathered


def _emptying(row: Row, *tables: str) -> list[Write]:
    return [(f"DELETE FROM {table} WHERE instance = ?", (row.key,)) for table in tables]


def _position_write(key: int, index: int, p: Position) -> Write:
    times = (p.reached_at, p.ended_at, p.wake_at, p.attempts, p.attempted_at)
    outcome = (p.result, p.error, details_of(p))
    return _PUT_POSITION, (key, index, p.kind, p.name, p.state, *times, *outcome)


def _failure_write(key: int, index: int, f: Failure) -> Write:
    origin = (f.error_type, f.place, f.traceback)
    return _ADD_FAILURE, (key, index, f.attempt, f.started_at, f.ended_at, f.error, *origin)
