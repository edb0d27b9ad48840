"""One instance of a runner with no file."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Collection
from typing import Protocol

import attrs

from wkflow._core.address import Address
from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, Crash, Failure, Position, Standing
from wkflow_runner._history.history import History, history_of
from wkflow_runner._history.records import Event
from wkflow_runner._instance.records import KEYS_REMEMBERED, NO_RUN, OutboxMessage, Row
from wkflow_runner._records import rows
from wkflow_runner._records.reading import SMALL_PAGES
from wkflow_runner._records.rows import Cells
from wkflow_runner._store.memory_outbox import MemoryOutbox


class _Owner(Protocol):
    outbox: MemoryOutbox

    def set_row(self, kept: MemoryInstance, row: Row) -> None: ...


class MemoryInstance:
    """It is its own `Journal`, and since no write can fail, each holds at once.

    The garbage collector visits every list and set, but no dict of plain values.
    """

    def __init__(self, row: Row, input: bytes, store: _Owner) -> None:
        self.row = row
        self.id, self.run_id, self.input = row.address.id, row.run_id, input
        self.run = NO_RUN
        self.positions: list[Position] = []
        self.failures: dict[int, list[Failure]] = {}
        self.progress: bytes | None = None
        self.event_keys: OrderedDict[bytes, None] | None = None
        self._crashes: tuple[Crash, ...] = ()
        self._events: dict[int, Event] = {}
        self._arrived = 0
        self._names: dict[str, None] = {}
        """Those that have arrived."""
        self._untaken: dict[str, deque[int]] = {}
        """By name, the keys of the events that no wait has taken, where there are any."""
        self._used: dict[int, None] = {}
        """The keys of the events that a restart drops."""
        self._store = store

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        if failure is not None:
            self.failures.setdefault(index, []).append(failure)
        self.positions[index : index + 1] = (position,)

    def add_event(self, event: Event, event_key: bytes | None) -> None:
        self._arrived = key = self._arrived + 1
        self._events[key] = event
        self._names[event.name] = None
        if event.taken_by is None:
            self._untaken.setdefault(event.name, deque()).append(key)
        if event.taken_by is not None or event.name.startswith(CHILD_EVENT_PREFIX):
            self._used[key] = None
        if event_key is not None:
            self.event_keys = keys = self.event_keys or OrderedDict()
            keys[event_key] = None
            if len(keys) > KEYS_REMEMBERED:
                keys.popitem(last=False)

    def has_event(self, name: str) -> bool:
        return name in self._names

    def oldest_events(self, names: Collection[str]) -> list[tuple[int, str]]:
        if len(names) > len(self._untaken):  # A parent may wait for thousands of children.
            names = [name for name in list(self._untaken) if name in names]
        return sorted([(keys[0], name) for name in names if (keys := self._untaken.get(name))])

    def take_event(self, key: int, name: str, index: int) -> bytes:
        event = self._events[key]
        with self.run.lock:
            self._events[key] = Event(name, event.payload, event.received_at, index)
            self._used[key] = None
            untaken = self._untaken[name]
            untaken.popleft()
            if not untaken:
                del self._untaken[name]
        return event.payload

    def set_progress(self, progress: bytes) -> None:
        self.progress = progress

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        with self.run.lock:
            if self.run.was_cancelled:
                return False
            self.positions[index : index + 1] = (attempt,)
            self.row = self.row._replace(positions=len(self.positions))
            return True

    def commit_ending(self) -> None:
        """`put` has done it."""

    def add_message(self, message: OutboxMessage) -> None:
        self._store.outbox.replace([], [message])

    def cancel_children(self, now: int) -> None:
        for link in [p.child for p in self.positions if p.child and p.state != "fatal"]:
            if not link.detached and link.event not in self._names:
                child = Address(link.class_name, link.id)
                self.add_message(OutboxMessage("cancel", child, now, link.event))

    def add_crash(self, crash: Crash) -> None:
        self._crashes += (crash,)

    def close(self, standing: Standing, now: int) -> None:
        row = self.row._replace(positions=len(self.positions), standing=standing, updated_at=now)
        self._store.set_row(self, row)

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        for key in self._used:
            event = self._events.pop(key)
            if event.outcome is not None or not self._untaken.get(event.name):
                self._untaken.pop(event.name, None)
                self._names.pop(event.name, None)
        self.run_id, self.input = run_id, input
        self.positions, self.failures, self._crashes, self._used = [], {}, (), {}
        self._store.set_row(self, self.row.restarted(run_id, now))

    def page(self, part: str, after: int) -> list[Cells]:
        """As a database would give it."""
        found: list[Cells]
        end = after + 1 + SMALL_PAGES.rows
        if part == "positions":
            found = list(map(rows.position_cells, self.positions[after + 1 : end]))
        elif part == "events":
            found = list(map(attrs.astuple, list(self._events.values())[after + 1 : end]))
        elif part == "failures":
            each = [(at, one) for at, some in list(self.failures.items()) for one in some]
            found = [(at, *rows.failure_cells(one)) for at, one in each]
            found = [*found, *((None, *rows.crash_cells(one)) for one in self._crashes)]
            found = found[after + 1 : end]
        else:
            values: dict[str, Cells] = {"input": [self.input], "progress": [self.progress]}
            return [values.get(part) or rows.row_cells(self.row)]
        return [(number, *cells) for number, cells in enumerate(found, after + 1)]

    def history(self) -> History:
        positions, events = list(self.positions), list(self._events.values())
        return history_of(
            self.row, self.input, self.progress, positions, self.failures, events, self._crashes
        )
