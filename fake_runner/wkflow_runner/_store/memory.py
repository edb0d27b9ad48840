"""The store of a runner with no file: plain objects. It behaves as the file does."""

from __future__ import annotations

import itertools
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence

import attrs
from sortedcontainers import SortedDict, SortedList

from wkflow._core.address import Address
from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, Crash, Failure, Position, Standing
from wkflow_runner._history.catalog import Counts, Query
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Event, Instance
from wkflow_runner._instance.records import Errand, Parent, Row
from wkflow_runner._store.contract import Due, Waiting, Wake, ignore
from wkflow_runner._store.memory_errands import MemoryErrands


class MemoryStore:
    """It is its own `Listing`."""

    left_off_at = None

    def __init__(self) -> None:
        self.on_due: Wake = ignore
        self.errands = MemoryErrands()
        self.listing = self
        self._lock = threading.Lock()
        self._keys = itertools.count(1)
        self._kept: SortedDict[Address, Kept] = SortedDict()
        # By class, and by whether all that is left is the deletion.
        self._alarms: defaultdict[tuple[str, bool], SortedList[Due]] = defaultdict(SortedList)
        self._moved: dict[Address, Row | None] = {}
        """Instances whose alarms changed since the last sort, each with its row before that."""

    def find(self, address: Address) -> Row | None:
        kept = self._kept.get(address)
        return None if kept is None else kept.row

    def create(
        self, address: Address, run_id: str, input: bytes, parent: Parent | None, now: int
    ) -> None:
        row = Row(address, next(self._keys), run_id, run_id, parent, 0, Standing("running", now))
        self._add(Kept(self, row, input, now))

    def create_from(self, history: History, errands: Sequence[Errand]) -> None:
        new = history.instance
        address, now = Address(new.class_name, new.id), new.created_at
        standing = Standing("running", now)
        row = Row(address, next(self._keys), new.run_id, new.run_id, None, new.positions, standing)
        kept = Kept(self, row, history.input, now)
        kept.forked = (new.forked_from, new.forked_at)
        for index, position in enumerate(history.positions):
            kept.positions.append(attrs.evolve(position, failures=()))
            kept.failures[index] = list(position.failures)
        for event in history.events:
            kept.add_event(event)
        self._add(kept)
        self.errands.replace([], [Waiting(errand, 0, now) for errand in errands])

    def add_event(self, row: Row, name: str, payload: bytes, now: int) -> None:
        self._kept[row.address].add_event(Event(name, payload, now, None))
        if row.standing.due_at > now:
            self.reschedule(row, now, now)

    def has_event(self, row: Row, name: str) -> bool:
        return name in self._kept[row.address].untaken

    def reschedule(self, row: Row, due_at: int, now: int) -> None:
        self.set_standing(self._kept[row.address], row.standing._replace(due_at=due_at))

    def open(self, row: Row) -> Kept:
        return self._kept[row.address]

    def delete(self, row: Row, now: int) -> None:
        with self._lock:
            self._moved.setdefault(row.address, row)
            del self._kept[row.address]

    def set_standing(self, kept: Kept, standing: Standing) -> None:
        old = kept.row
        address, key, run_id, first_run_id, parent, _, _ = old
        new = Row(address, key, run_id, first_run_id, parent, len(kept.positions), standing)
        with self._lock:
            self._moved.setdefault(address, old)
            kept.row = new
        self.on_due(address, standing.due_at)

    def due(self, class_name: str, until: int, limit: int) -> list[Due]:
        with self._lock:
            self._sort_alarms()
            both = (self._alarms[class_name, is_over][:limit] for is_over in (False, True))
            return sorted(due for firsts in both for due in firsts if due[0] <= until)[:limit]

    def next_due_at(self, class_name: str, after: int, *, deletions: bool) -> int | None:
        with self._lock:
            self._sort_alarms()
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

    def first_fork(self, original: Instance) -> str | None:
        forks = (
            (kept.row.key, kept.id)
            for kept in self._all(original.class_name)
            if kept.forked[0] == original.id and kept.created_at >= original.created_at
        )
        return min(forks, default=(0, None))[1]

    def record_time(self, now: int) -> None:
        """No later runner will ask."""

    def close(self) -> None:
        """There is nothing to let go of."""

    def instances(self, query: Query) -> list[Instance]:
        with self._lock:
            addresses = itertools.takewhile(
                lambda address: query.class_name in (None, address.class_name),
                self._kept.irange(query.after, inclusive=(False, True)),
            )
            found = (self._kept[address] for address in addresses if query.search in address.id)
            fitting = (kept for kept in found if query.state in (None, kept.row.standing.state))
            return [kept.instance() for kept in itertools.islice(fitting, query.limit)]

    def instance(self, address: Address) -> Instance | None:
        kept = self._kept.get(address)
        return None if kept is None else kept.instance()

    def counts(self) -> Counts:
        counted = Counter((k.row.address.class_name, k.row.standing.state) for k in self._all(None))
        counts: Counts = {}
        for (class_name, state), count in sorted(counted.items()):
            counts.setdefault(class_name, {})[state] = count
        return counts

    def history(self, address: Address) -> History | None:
        kept = self._kept.get(address)
        return None if kept is None else kept.history()

    def _add(self, kept: Kept) -> None:
        row = kept.row
        with self._lock:
            self._kept[row.address] = kept
            self._moved.setdefault(row.address, None)
        self.on_due(row.address, row.standing.due_at)

    def _sort_alarms(self) -> None:
        """Bring `_alarms` up to date before it is read. Doing so at every change is slower."""
        while self._moved:
            address, old = self._moved.popitem()
            if old:
                self._alarms[address.class_name, old.standing.is_over].remove(_due(old))
            if kept := self._kept.get(address):
                self._alarms[address.class_name, kept.row.standing.is_over].add(_due(kept.row))

    def _all(self, class_name: str | None) -> list[Kept]:
        with self._lock:
            everything = list(self._kept.values())
        return [kept for kept in everything if class_name in (None, kept.row.address.class_name)]


class Kept:
    """One instance. It is its own `Journal`, and since no write can fail, each holds at once."""

    def __init__(self, store: MemoryStore, row: Row, input: bytes, now: int) -> None:
        self._store = store
        self.row = row
        self.id = row.address.id
        self.created_at = self.updated_at = now
        self.forked: tuple[str | None, int | None] = (None, None)
        self.restarts = 0
        self._begin(row.run_id, input)

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        if failure is not None:
            self.failures.setdefault(index, []).append(failure)
        self.positions[index : index + 1] = (position,)

    def add_event(self, event: Event) -> None:
        untaken = self.untaken.setdefault(event.name, None)
        if event.taken_by is None:
            if untaken is None:
                untaken = self.untaken[event.name] = deque()
            untaken.append(len(self.events))
        self.events.append(event)

    def oldest_events(self, names: Collection[str]) -> list[tuple[int, str]]:
        return sorted([(keys[0], name) for name in names if (keys := self.untaken.get(name))])

    def take_event(self, key: int, index: int) -> bytes:
        event = self.events[key]
        self.events[key] = Event(event.name, event.payload, event.received_at, index)
        untaken = self.untaken[event.name]
        assert untaken is not None
        untaken.popleft()
        if not untaken:
            self.untaken[event.name] = None  # An empty deque takes 600 bytes.
        return event.payload

    def set_progress(self, progress: bytes) -> None:
        self.progress = progress

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        self.put(index, attempt)
        self.commit_ending()
        return True

    def commit_ending(self) -> None:
        if self.row.positions != len(self.positions):
            self.row = Row(*self.row[:5], len(self.positions), self.row.standing)

    def add_errand(self, errand: Errand, now: int) -> None:
        self._store.errands.replace([], [Waiting(errand, 0, now)])

    def add_crash(self, crash: Crash) -> None:
        self.crashes.append(crash)

    def close(self, standing: Standing, now: int) -> None:
        self.updated_at = now
        self._store.set_standing(self, standing)

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        events = self.events
        self._begin(run_id, input)
        for event in events:
            if event.taken_by is None and not event.name.startswith(CHILD_EVENT_PREFIX):
                self.add_event(event)
        self.restarts += 1
        self.row = self.row._replace(run_id=run_id)
        self.close(Standing("running", now), now)

    def instance(self, positions: int | None = None) -> Instance:
        row = self.row
        standing = row.standing
        return Instance(
            *row.address,
            row.run_id,
            standing.state,
            self.created_at,
            self.updated_at,
            standing.wake_at,
            standing.waiting_for,
            row.positions if positions is None else positions,
            standing.crashes,
            standing.last_crash,
            *self.forked,
            standing.retry_at,
            standing.undoing is not None,
            standing.waiting_for_children,
            str(row.parent.address) if row.parent else None,
            self.restarts,
        )

    def history(self) -> History:
        standing, failures = self.row.standing, self.failures
        positions = tuple(
            attrs.evolve(position, failures=tuple(failures[index]))
            if index in failures
            else position
            for index, position in enumerate(list(self.positions))
        )
        outcome = (standing.output, standing.error)
        logs = (tuple(self.events), tuple(self.crashes))
        return History(self.instance(len(positions)), self.input, *outcome, positions, *logs)

    def _begin(self, run_id: str, input: bytes) -> None:
        self.run_id = run_id
        self.input = input
        self.positions: list[Position] = []
        self.failures: dict[int, list[Failure]] = {}
        self.crashes: list[Crash] = []
        self.events: list[Event] = []
        self.untaken: dict[str, deque[int] | None] = {}
        """For each name that has arrived, where in `events` those are that no wait has taken."""


def _due(row: Row) -> Due:
    return row.standing.due_at, row.key, row.address.id
