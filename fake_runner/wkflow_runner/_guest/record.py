"""Reads an instance's positions, which every run does first, within the event's CPU time.

Taking a row from the host, and making a `Position` of it, would cost several times as much as the
replay of a step. So SQLite writes the whole record as four texts: three with a line for each plain
step, and JSON for the others. Each position becomes a tuple with the fields of a `Position`.
"""

from __future__ import annotations

import gc
import json
from functools import partial
from typing import Any, NamedTuple, cast

from wkflow_runner._engine.records import ChildLink, Position
from wkflow_runner._engine.values import Result, decode_result
from wkflow_runner._guest.sql import query

_LONG = "length(result) > 4096"  # Such a result is quicker to copy than to parse.
_PLAIN = f"""state = 'done' AND attempts = 1 AND details IS NULL AND typeof(result) = 'text'
    AND NOT {_LONG} AND NOT instr(CAST(name || result AS BLOB), x'0a')
    AND NOT instr(CAST(name AS BLOB), x'00')"""
_READ = f"""SELECT
    (SELECT input FROM wkflow_input),
    group_concat(CASE WHEN plain THEN kind ELSE '' END || char(10), ''),
    group_concat(CASE WHEN plain THEN name ELSE '' END || char(10), ''),
    group_concat(CASE WHEN plain THEN result ELSE '' END || char(10), ''),
    json_group_array(json_array(
        position, kind, name, state, reached_at, wake_at, attempts, attempted_at, error,
        json(coalesce(details, '[null, false, null, null, null]')),
        CASE WHEN {_LONG} THEN 0 WHEN typeof(result) = 'blob' THEN json_array(hex(result))
        ELSE result END
    )) FILTER (WHERE NOT plain)
    FROM (SELECT *, {_PLAIN} AS plain FROM wkflow_positions ORDER BY position)"""


class _Plain(NamedTuple):
    """A step or an item that gave a short result at its first attempt, as most do."""

    kind: str
    name: str
    result: str

    state, attempts, is_pending, undoable = "done", 1, False, False  # type: ignore[misc]
    error = error_type = undoes = source = child = wake_at = None  # type: ignore[misc]

    @property
    def value(self) -> Any:
        return decode_result(self.result)


class _Other(NamedTuple):
    kind: str
    name: str
    state: str
    reached_at: int
    wake_at: int | None
    attempts: int
    attempted_at: int | None
    error: str | None
    result: Result | None
    is_pending: bool
    error_type: str | None
    undoable: bool
    undoes: int | None
    source: str | None
    child: ChildLink | None

    @property
    def value(self) -> Any:
        return None if self.result is None else decode_result(self.result)


def read_record() -> tuple[bytes, list[Position]]:
    """The input and the positions."""
    [[input, *columns, others]] = query(_READ)
    gc.disable()  # None of these many objects is garbage.
    try:
        plain = zip(*[(column or "").split("\n")[:-1] for column in columns], strict=True)
        positions: list[object] = list(map(partial(tuple.__new__, _Plain), plain))
        for row in json.loads(others):
            positions[row[0]] = _other(row)
    finally:
        gc.enable()
    return input, cast("list[Position]", positions)


def _other(row: list[Any]) -> _Other:
    details, result = row[-2:]
    if type(result) is list:
        result = bytes.fromhex(result[0])
    elif result == 0:
        [[result]] = query("SELECT result FROM wkflow_positions WHERE position = ?", row[0])
    if details[-1]:
        details[-1] = tuple.__new__(ChildLink, details[-1])
    return tuple.__new__(_Other, (*row[1:-2], result, row[3] in ("running", "waiting"), *details))
