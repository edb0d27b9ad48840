"""The errands of a runner with no file."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence

from sortedcontainers import SortedList

from wkflow._core.address import Address
from wkflow_runner._store.contract import Due, Waiting, Wake, ignore


class MemoryErrands:
    def __init__(self) -> None:
        self.on_added: Wake = ignore
        self._lock = threading.Lock()
        self._keys = itertools.count(1)
        self._waiting: dict[int, Waiting] = {}
        self._by_time: SortedList[Due] = SortedList()
        self._by_target: SortedList[tuple[Address, int, int]] = SortedList()

    def due(self, until: int, limit: int) -> list[Due]:
        with self._lock:
            return [due for due in self._by_time[:limit] if due[0] <= until]

    def next_due_at(self, after: int) -> int | None:
        with self._lock:
            return next((due[0] for due in self._by_time.irange((after + 1, 0, ""))), None)

    def first_for(self, target: Address, limit: int) -> dict[int, Waiting]:
        with self._lock:
            firsts = itertools.islice(self._by_target.irange((target, 0, 0)), limit)
            own = itertools.takewhile(lambda entry: entry[0] == target, firsts)
            return {key: self._waiting[key] for _, _, key in own}

    def replace(self, keys: Sequence[int], new: Sequence[Waiting]) -> None:
        with self._lock:
            for key in keys:
                errand, _, due_at = self._waiting.pop(key)
                self._by_time.remove((due_at, key, str(errand.target)))
                self._by_target.remove((errand.target, due_at, key))
            for waiting in new:
                key, target = next(self._keys), waiting.errand.target
                self._waiting[key] = waiting
                self._by_time.add((waiting.due_at, key, str(target)))
                self._by_target.add((target, waiting.due_at, key))
        for waiting in new:
            self.on_added(waiting.errand.target, waiting.due_at)
