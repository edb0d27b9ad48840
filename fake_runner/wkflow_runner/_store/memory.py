"""The store of a runner with no file: plain objects. It behaves as the file does."""

from __future__ import annotations

import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence

from sortedcontainers import SortedList

from wkflow._core.address import Address
from wkflow_runner._history.catalog import Counts, Query
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Event, Instance, instance_of
from wkflow_runner._instance.records import NO_RUN, ActiveRun, OutboxMessage, Row
from wkflow_runner._records.packing import pack
from wkflow_runner._store.contract import Due, Wake, ignore
from wkflow_runner._store.memory_instance import MemoryInstance
from wkflow_runner._store.memory_outbox import MemoryOutbox


class MemoryStore:
    """It is its own `Listing`."""

    left_off_at = None

    def __init__(self) -> None:
        self.on_due: Wake = ignore
        self.outbox = MemoryOutbox()
        self.listing = self
        self._lock = threading.Lock()
        self._keys = itertools.count(1)
        self._kept: dict[Address, MemoryInstance] = {}
        self._addresses: SortedList[Address] = SortedList()
        # By class, and by whether all that is left is the deletion.
        self._alarms: defaultdict[tuple[str, bool], SortedList[Due]] = defaultdict(SortedList)
        self._moved: dict[Address, Row | None] = {}
        """Instances that changed since the last sort, each with its row before that."""

    def find(self, address: Address) -> Row | None:
        kept = self._kept.get(address)
        return None if kept is None else kept.row

    def create(self, row: Row, input: bytes) -> None:
        self._add(self._new(row, input))

    def create_from(self, row: Row, history: History, messages: Sequence[OutboxMessage]) -> None:
        kept = self._new(row, history.input)
        for index, position in enumerate(history.positions):
            kept.positions.append(position._replace(failures=()))
            kept.failures[index] = list(position.failures)
        for event in history.events:
            kept.add_event(event, None)
        self._add(kept)
        self.outbox.replace([], messages)

    def add_event(self, row: Row, name: str, payload: bytes, key: bytes | None, now: int) -> None:
        self._kept[row.address].add_event(Event(name, payload, now, None), key)
        if row.standing.due_at > now:
            self.reschedule(row, now, now)

    def has_event(self, row: Row, name: str) -> bool:
        return self._kept[row.address].has_event(name)

    def has_key(self, row: Row, key: bytes) -> bool:
        return key in (self._kept[row.address].event_keys or ())

    def progress(self, row: Row) -> bytes | None:
        return self._kept[row.address].progress

    def page(self, row: Row, part: str, after: int) -> bytes:
        return pack(self._kept[row.address].page(part, after))

    def read_ahead(self, row: Row) -> int:
        return row.positions

    def reschedule(self, row: Row, due_at: int, now: int) -> None:
        standing = row.standing._replace(due_at=due_at)
        self.set_row(self._kept[row.address], row._replace(standing=standing))

    def open(self, row: Row, run: ActiveRun = NO_RUN) -> MemoryInstance:
        kept = self._kept[row.address]
        if run is not NO_RUN:
            kept.run = run
        return kept

    def delete(self, row: Row, now: int) -> None:
        with self._lock:
            self._moved.setdefault(row.address, row)
            del self._kept[row.address]

    def due(self, class_name: str, until: int, limit: int) -> list[Due]:
        with self._lock:
            self._sort()
            both = (self._alarms[class_name, is_over][:limit] for is_over in (False, True))
            return sorted(due for firsts in both for due in firsts if due[0] <= until)[:limit]

    def next_due_at(self, class_name: str, after: int, *, deletions: bool) -> int | None:
        with self._lock:
            self._sort()
            kinds = (self._alarms[class_name, is_over] for is_over in {False, deletions})
            firsts = (next(alarms.irange((after + 1, 0, "")), None) for alarms in kinds)
            return min((due[0] for due in firsts if due), default=None)

    def waiting_for(self, class_name: str, event: str) -> list[str]:
        return [
            kept.id
            for kept in sorted(self._all(class_name), key=lambda kept: kept.row.key)
            if f"\n{event}\n" in f"\n{kept.row.standing.waiting_for}\n"
            and kept.row.standing.waiting_for is not None
        ]

    def forks(self, original: Instance) -> list[str]:
        rows = sorted((kept.row for kept in self._all(original.class_name)), key=lambda r: r.key)
        return [
            row.address.id
            for row in rows
            if row.forked_from == original.id and row.created_at >= original.created_at
        ]

    def record_time(self, now: int) -> None:
        """No later runner will ask."""

    def close(self) -> None:
        """There is nothing to let go of."""

    def instances(self, query: Query) -> list[Instance]:
        with self._lock:
            self._sort()
            addresses = itertools.takewhile(
                lambda address: query.class_name in (None, address.class_name),
                self._addresses.irange(query.after, inclusive=(False, True)),
            )
            found = (self._kept[address] for address in addresses if query.search in address.id)
            fitting = (k for k in found if query.state is None or query.state in _filters(k.row))
            return [instance_of(k.row, k.progress) for k in itertools.islice(fitting, query.limit)]

    def instance(self, address: Address) -> Instance | None:
        kept = self._kept.get(address)
        return None if kept is None else instance_of(kept.row, kept.progress)

    def counts(self) -> Counts:
        rows = (kept.row for kept in self._all(None))
        counted = Counter((row.address.class_name, name) for row in rows for name in _filters(row))
        counts: Counts = {}
        for (class_name, state), count in sorted(counted.items()):
            counts.setdefault(class_name, {})[state] = count
        return counts

    def history(self, address: Address) -> History | None:
        kept = self._kept.get(address)
        return None if kept is None else kept.history()

    def _new(self, row: Row, input: bytes) -> MemoryInstance:
        return MemoryInstance(row._replace(key=next(self._keys)), input, self)

    def set_row(self, kept: MemoryInstance, row: Row) -> None:
        with self._lock:
            self._moved.setdefault(row.address, kept.row)
            kept.row = row
        self.on_due(row.address, row.standing.due_at)

    def _add(self, kept: MemoryInstance) -> None:
        row = kept.row
        with self._lock:
            self._kept[row.address] = kept
            self._moved.setdefault(row.address, None)
        self.on_due(row.address, row.standing.due_at)

    def _sort(self) -> None:
        """Bring `_alarms` and `_addresses` up to date. Doing so at every change is slower."""
        while self._moved:
            address, old = self._moved.popitem()
            kept = self._kept.get(address)
            if kept and not old:
                self._addresses.add(address)
            elif old and not kept:
                self._addresses.remove(address)
            if old:
                self._alarms[address.class_name, old.standing.is_over].remove(_due(old))
            if kept:
                self._alarms[address.class_name, kept.row.standing.is_over].add(_due(kept.row))

    def _all(self, class_name: str | None) -> list[MemoryInstance]:
        with self._lock:
            everything = list(self._kept.values())
        return [kept for kept in everything if class_name in (None, kept.row.address.class_name)]


def _filters(row: Row) -> tuple[str, ...]:
    return (row.standing.state, "held") if row.standing.is_held else (row.standing.state,)


def _due(row: Row) -> Due:
    return row.standing.due_at, row.key, row.address.id
