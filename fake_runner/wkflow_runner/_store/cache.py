"""Unfinished instances that ran lately, so that their next call or run need not read them."""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import NamedTuple

import attrs

from wkflow_runner._engine.records import Position, Standing

_MAX_RECORDS = 1_024
_MAX_BYTES = 40 * 2**20
_POSITION_BYTES = 500
"""What Python spends on a position, beside its text."""


class Row(NamedTuple):
    """An instance without its history."""

    address: str
    key: int
    run_id: str
    positions: int
    standing: Standing


@attrs.define
class Loaded:
    row: Row
    input: bytes
    positions: list[Position]
    size: int


def loaded(row: Row, input: bytes, positions: list[Position]) -> Loaded:
    return Loaded(row, input, positions, len(input) + sum(map(size_of, positions)))


def size_of(position: Position) -> int:
    size = _POSITION_BYTES + len(position.name) + len(position.result or "")
    for failure in position.failures:
        size += _POSITION_BYTES + len(failure.error)
    return size


class Cache:
    """A record is taken out to be changed, so a change that breaks leaves none stale."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._records: OrderedDict[str, Loaded] = OrderedDict()
        self._size = 0

    def row(self, address: str) -> Row | None:
        record = self._records.get(address)
        return None if record is None else record.row

    def take(self, address: str) -> Loaded | None:
        with self._lock:
            record = self._records.pop(address, None)
            if record is not None:
                self._size -= record.size
            return record

    def put(self, record: Loaded) -> None:
        if record.size > _MAX_BYTES:
            return
        with self._lock:
            self._records[record.row.address] = record
            self._size += record.size
            while len(self._records) > _MAX_RECORDS or self._size > _MAX_BYTES:
                self._size -= self._records.popitem(last=False)[1].size
