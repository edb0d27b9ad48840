"""The records of instances that ran lately, so that their next run need not read them again."""

from __future__ import annotations

import threading
from collections import OrderedDict

import attrs

from wkflow_runner._engine.records import Position

_MAX_RECORDS = 1_024
_MAX_BYTES = 40 * 2**20
_POSITION_BYTES = 500
"""What Python spends on a position, beside its text."""


@attrs.define
class Loaded:
    input: bytes
    positions: list[Position]
    size: int


def loaded(input: bytes, positions: list[Position]) -> Loaded:
    return Loaded(input, positions, len(input) + sum(map(size_of, positions)))


def size_of(position: Position) -> int:
    size = _POSITION_BYTES + len(position.name) + len(position.result or "")
    for failure in position.failures:
        size += _POSITION_BYTES + len(failure.error)
    return size


class Cache:
    """A record is out of the cache while its run lasts, so a run that breaks leaves none stale."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._records: OrderedDict[int, Loaded] = OrderedDict()
        self._size = 0

    def take(self, key: int) -> Loaded | None:
        with self._lock:
            record = self._records.pop(key, None)
            if record is not None:
                self._size -= record.size
            return record

    def put(self, key: int, record: Loaded) -> None:
        if record.size > _MAX_BYTES:
            return
        with self._lock:
            self._records[key] = record
            self._size += record.size
            while len(self._records) > _MAX_RECORDS or self._size > _MAX_BYTES:
                self._size -= self._records.popitem(last=False)[1].size
