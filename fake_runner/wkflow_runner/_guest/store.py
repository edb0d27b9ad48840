"""The store of a component: the actor's own database, and its one alarm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from wit_world.imports import alarms, storage

from wkflow._core.address import Address
from wkflow._core.call import CallError
from wkflow_runner._engine.records import Position
from wkflow_runner._errors import DatabaseError
from wkflow_runner._guest import pages, sql
from wkflow_runner._guest.host import GuestHost
from wkflow_runner._guest.index import ReportingJournal
from wkflow_runner._guest.stopwatch import stopwatch
from wkflow_runner._instance.records import NO_RUN, ActiveRun, Row
from wkflow_runner._records import reading, rows
from wkflow_runner._records.cache import Cache
from wkflow_runner._records.journal import STATEMENTS, Change
from wkflow_runner._records.store import (
    ADD_EVENT,
    ADD_INSTANCE,
    CANCELS,
    SET_DUE_AT,
    SET_STANDING,
    SqlJournal,
    SqlStore,
    Write,
)

KEY = 1
"""That of the one instance that an actor is."""

_ADD_CANCELS = f"INSERT INTO wkflow_outbox ({', '.join(rows.MESSAGE)}) {CANCELS}"
_OUTBOX_DUE_AT = "SELECT due_at FROM wkflow_outbox ORDER BY 1 LIMIT 1"
_MAX_PAYLOAD_BYTES = 2**24 - 2**15
"""A row has 16 MiB, and the wait that takes a payload must be able to record it."""
_EVENTS_IN_MEMORY, _PAYLOAD_BYTES_IN_MEMORY = 16, 4096
_NEED_NO_TRANSACTION = {
    (STATEMENTS["value"], ADD_INSTANCE),  # An input with no instance is deleted with its actor.
    (STATEMENTS["position"], SET_STANDING),  # The run is still due, and replays that position.
    (SET_DUE_AT, ADD_EVENT),  # A run finds nothing new.
}
"""The commonest pairs of writes, each with why it does no harm if only the first is made."""


class Store(SqlStore):
    """It lasts while the actor is resident. Nobody else writes meanwhile, so it reads once.

    Moving the alarm costs a cluster two round trips to its bucket. So it stays where it is during
    a run: if the host ends that run, it rings again.
    """

    def __init__(self) -> None:
        super().__init__(
            lambda query, parameters: sql.query(query, *parameters), reading.SMALL_PAGES
        )
        self.forget()

    def forget(self, *, is_empty: bool = False) -> None:
        """Have the next event read the database again, unless that is known to be empty."""
        self.cache = Cache()
        self.row: Row | None = None
        self.outbox_due_at: int | None = None
        self.events: list[tuple[str | None, bytes]] | None = None
        """All of them, if they are few and this memory saw each arrive. A taken one has no name."""
        self._is_read = is_empty
        self._alarm_at: int | None = None
        """``None`` while it must be set, whatever the time."""
        self._rang_at: int | None = None

    @property
    def is_empty(self) -> bool:
        return self._is_read and self.row is None and self.outbox_due_at is None

    def begin_event(self, *, is_alarm: bool) -> None:
        if not self._is_read:
            self.read_again()
            self._is_read = True
            # After a run that it ended, the host has put the alarm off.
            self._alarm_at = None if self.row and self.row.unfinished_runs else self.next_due_at()
        self._rang_at = None
        if is_alarm:
            self._rang_at, self._alarm_at = self.next_due_at() or GuestHost.now(), None

    def follow_the_clock(self, row: Row, now: int) -> Row:
        """An alarm that rings before its time was due when the wall clock stepped back."""
        was_due_by = max(self._rang_at or 0, row.updated_at)
        if not row.standing.is_over and now < row.standing.due_at <= was_due_by:
            self.reschedule(row, now, now)
        return self.row or row

    def end_alarm(self) -> None:
        """Ringing has used the alarm up."""
        if self._alarm_at is None and (due_at := self.next_due_at()) is not None:
            self.write_with_alarm([], due_at, sync=False)

    def read_again(self) -> None:
        self.row = next(map(rows.row_of, sql.query(reading.ROW)), None)
        self.read_outbox()

    def read_outbox(self) -> None:
        [[self.outbox_due_at]] = sql.query(_OUTBOX_DUE_AT) or [[None]]

    def next_due_at(self) -> int | None:
        times = (self.row and self.due_at(self.row), self.outbox_due_at)
        return min((time for time in times if time is not None), default=None)

    def due_at(self, row: Row) -> int:
        return row.standing.due_at

    def new_key(self) -> int:
        return KEY

    def find(self, address: Address) -> Row | None:
        return self.row

    def create(self, row: Row, input: bytes) -> None:
        super().create(row, input)
        self.events = []

    def add_event(self, row: Row, name: str, payload: bytes, key: bytes | None, now: int) -> None:
        if len(payload) > _MAX_PAYLOAD_BYTES:
            raise CallError("too-large")
        super().add_event(row, name, payload, key, now)
        if self.events is not None:
            fits = len(self.events) < _EVENTS_IN_MEMORY and len(payload) <= _PAYLOAD_BYTES_IN_MEMORY
            self.events = [*self.events, (name, payload)] if fits else None

    def open(self, row: Row, run: ActiveRun = NO_RUN) -> SqlJournal:
        self.write_unwritten(row.key)
        return _Journal(self, row, run)

    read_positions = staticmethod(pages.read_positions)

    def read_ahead(self, row: Row) -> int:
        self.write_unwritten(row.key)
        record = self.load(row, self.cache.take(row.address), lambda: True)
        self.cache.put(record)
        return len(record.positions)

    def cancel_children(self, journal: SqlJournal, now: int) -> None:
        """In one statement, since one for each of many children would take the event's CPU time."""
        if self.read(f"{CANCELS} LIMIT 1", (KEY, now)):  # Or the alarm would move for nothing.
            journal.writes.append((_ADD_CANCELS, (KEY, now)))
            self.outbox_due_at = now

    def delete(self, row: Row, now: int) -> None:
        self.row = None
        if self.outbox_due_at is not None:  # The actor stays until it has handed these over.
            super().delete(row, now)
        else:
            self.forget()
            sql.checked(storage.delete_self_durable)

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
        for name, cells in changes:
            if name == "message":
                self.outbox_due_at = min(cells[2], self.outbox_due_at or cells[2])
            elif name == "taken" and self.events:
                self.events[cells[1] - 1] = (None, b"")
        super().commit(key, changes, also, row, now, sync=sync)

    def write(self, writes: list[Write], row: Row | None, now: int | None, sync: bool) -> None:
        self.row = row or self.row
        is_in_a_run = self._rang_at is not None and row is None
        due_at = None if is_in_a_run else self.next_due_at()
        if due_at is not None and self._alarm_at is not None:
            both_ring_at_once = max(due_at, self._alarm_at) <= (now or 0)
            may_ring_early = row is None and self._alarm_at < due_at
            if due_at == self._alarm_at or both_ring_at_once or may_ring_early:
                due_at = None
        self.write_with_alarm(writes, due_at, sync=sync, now=now or 0)

    def write_with_alarm(
        self, writes: list[Write], alarm_at: int | None, *, sync: bool, now: int = 0
    ) -> None:
        try:
            if alarm_at is not None and self._rang_at is not None and alarm_at <= GuestHost.now():
                # Some hosts drop an alarm that is set to the time at which it rang. Any earlier
                # time rings at once, too.
                last = reading.read_value(self.read, 0, "alarm_at") or self._rang_at
                alarm_at = min(self._rang_at, last) - 1
                writes = [*writes, (STATEMENTS["value"], (0, "alarm_at", alarm_at))]
            self._commit(writes, alarm_at, sync, now)
        except DatabaseError:
            self.forget()
            raise
        if alarm_at is not None:
            self._alarm_at = alarm_at

    def _commit(self, writes: list[Write], alarm_at: int | None, sync: bool, now: int) -> None:
        """A transaction takes two more calls to the host, so do without where the order is enough.

        An alarm that rings needlessly does no harm. So one for now may be set before the writes,
        and one that is ringing may be moved after them.
        """
        is_ringing, statements = self._rang_at is not None, tuple(sql for sql, _ in writes)
        is_alarm_safe = alarm_at is None or is_ringing or alarm_at <= now
        if not (is_alarm_safe and (len(writes) < 2 or statements in _NEED_NO_TRANSACTION)):
            sql.commit(writes, alarm_at, durably=sync)
            return
        if alarm_at is not None and not is_ringing:
            alarms.set_alarm(alarm_at)
        for write in writes:
            sql.execute(*write, durably=sync and write is writes[-1])
        if alarm_at is not None and is_ringing:
            alarms.set_alarm(alarm_at)


class _Journal(ReportingJournal):
    _store: Store
    _has_ended_one = False

    def untaken_events(self, after: Mapping[str, int]) -> list[tuple[int, str]]:
        if self._store.events is None:
            return super().untaken_events(after)
        oldest: dict[str, int] = {}
        for key, (name, _) in enumerate(self._store.events, 1):
            if name is not None and key > after.get(name, key):
                oldest.setdefault(name, key)
        return [(key, name) for name, key in oldest.items()]

    def payload(self, key: int) -> bytes:
        return self._store.events[key - 1][1] if self._store.events else super().payload(key)

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        is_committed = super().commit_attempt(index, attempt)
        stopwatch.leave_out_wait()  # It was read just before, to see if the attempt may begin.
        return is_committed

    def commit_ending(self) -> None:
        """Stopping the watch takes two calls to the host, which only a run of many steps repays."""
        with stopwatch.stopped if self._has_ended_one else nullcontext():
            super().commit_ending()
        self._has_ended_one = True

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        self._store.events = None  # Their keys may be used again.
        super().restart(run_id, input, now)
