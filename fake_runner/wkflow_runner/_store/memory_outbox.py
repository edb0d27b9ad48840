"""The outbox of a runner with no file."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence
from contextlib import nullcontext

from sortedcontainers import SortedList

from wkflow._core.address import Address
from wkflow_runner._instance.records import OutboxMessage
from wkflow_runner._store.contract import Due, Wake, ignore


class MemoryOutbox:
    without_syncs = staticmethod(nullcontext)

    def __init__(self) -> None:
        self.on_added: Wake = ignore
        self._lock = threading.Lock()
        self._keys = itertools.count(1)
        self._messages: dict[int, OutboxMessage] = {}
        self._by_time: SortedList[Due] = SortedList()
        self._by_target: SortedList[tuple[Address, int, int]] = SortedList()

    def due(self, until: int, limit: int) -> list[Due]:
        with self._lock:
            return [due for due in self._by_time[:limit] if due[0] <= until]

    def next_due_at(self, after: int) -> int | None:
        with self._lock:
            return next((due[0] for due in self._by_time.irange((after + 1, 0, ""))), None)

    def first_for(self, target: Address, limit: int) -> dict[int, OutboxMessage]:
        with self._lock:
            firsts = itertools.islice(self._by_target.irange((target, 0, 0)), limit)
            own = itertools.takewhile(lambda entry: entry[0] == target, firsts)
            return {key: self._messages[key] for _, _, key in own}

    def replace(self, keys: Sequence[int], new: Sequence[OutboxMessage]) -> None:
        with self._lock:
            for key in keys:
                _, target, due_at, *_ = self._messages.pop(key)
                self._by_time.remove((due_at, key, str(target)))
                self._by_target.remove((target, due_at, key))
            for message in new:
                key, target = next(self._keys), message.target
                self._messages[key] = message
                self._by_time.add((message.due_at, key, str(target)))
                self._by_target.add((target, message.due_at, key))
        for message in new:
            self.on_added(message.target, message.due_at)
