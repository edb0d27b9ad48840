"""Instances that ran lately, so that their next call or run need not read them."""

from __future__ import annotations

import threading
from collections import OrderedDict

import attrs

from wkflow._core.address import Address
from wkflow_runner._engine.records import Position
from wkflow_runner._instance.records import Row

_MAX_RECORDS = 1_024
_MAX_BYTES = 40 * 2**20
POSITION_BYTES = 500
"""What Python spends on a position, beside its text."""


@attrs.define
class Loaded:
    row: Row
    input: bytes
    positions: list[Position]
    """In the cache, perhaps only the first ones."""
    size: int


def size_of(position: Position) -> int:
    texts = len(position.name) + len(position.result or "") + len(position.error or "")
    return POSITION_BYTES + texts


class Cache:
    """A record is taken out to be changed, so a change that breaks leaves none stale.

    The latest record stays whole, however large: its run has just held it in memory. Of the others
    only as much goes as must, so a little more data costs only a little more reading.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._records: OrderedDict[Address, Loaded] = OrderedDict()
        self._size = 0

    def row(self, address: Address) -> Row | None:
        record = self._records.get(address)
        return None if record is None else record.row

    def take(self, address: Address) -> Loaded | None:
        with self._lock:
            record = self._records.pop(address, None)
            if record is not None:
                self._size -= record.size
            return record

    def put(self, record: Loaded) -> None:
        with self._lock:
            records = self._records
            records[record.row.address] = record
            self._size += record.size
            while len(records) > _MAX_RECORDS or (self._size > _MAX_BYTES and len(records) > 1):
                oldest = next(iter(records.values()))
                if oldest.positions and len(records) <= _MAX_RECORDS:
                    freed = size_of(oldest.positions.pop())
                    oldest.size -= freed
                else:
                    freed = records.popitem(last=False)[1].size
                self._size -= freed
