"""The one mapping between a record and its rows.

A column has the name of its field. The later fields of a `Position` and of a `Standing` share the
column ``details``, as a JSON array in their order, or null while all have their defaults. So a new
field goes at the end, and needs no change here.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

from wkflow._core.address import Address
from wkflow_runner._engine.records import ChildLink, Crash, Failure, Position, Standing
from wkflow_runner._instance.records import OutboxMessage, Parent, Row

Cells: TypeAlias = Sequence[Any]
"""The values of some columns."""

# Where the fields that have columns end. A position's `failures` have a table.
_POSITION_END = Position._fields.index("failures")
_STANDING_END = Standing._fields.index("cause")
_ROW_START = Row._fields.index("created_at")

_POSITION_DEFAULTS = tuple(Position._field_defaults[n] for n in Position._fields[_POSITION_END:])
_STANDING_DEFAULTS = tuple(Standing._field_defaults[n] for n in Standing._fields[_STANDING_END:])

POSITION = (*Position._fields[:_POSITION_END], "details")
STANDING = (*Standing._fields[:_STANDING_END], "details")
INSTANCE = (
    *("class", "id", "key", "run_id", "first_run_id", "parent"),
    *Row._fields[_ROW_START:],
    *STANDING,
)
FAILURE = ("attempt", "started_at", "ended_at", "error", "error_type", "place", "traceback")
EVENT = ("name", "payload", "received_at", "taken_by")
MESSAGE = OutboxMessage._fields


def position_cells(position: Position) -> Cells:
    details = position[_POSITION_END + 1 :]
    is_plain = details == _POSITION_DEFAULTS[1:]
    return (*position[:_POSITION_END], None if is_plain else json.dumps(details))


def position_of(cells: Cells) -> Position:
    kind, *fields, details = cells
    kind = sys.intern(kind)  # Every replay compares it.
    if details is None:  # Most are, and a long record spends its time here.
        return tuple.__new__(Position, (kind, *fields, *_POSITION_DEFAULTS))
    position = Position(kind, *fields, (), *json.loads(details))  # type: ignore[call-arg, arg-type]
    return position._replace(child=ChildLink(*position.child)) if position.child else position


def standing_cells(standing: Standing) -> Cells:
    details = standing[_STANDING_END:]
    is_plain = details == _STANDING_DEFAULTS
    return (*standing[:_STANDING_END], None if is_plain else json.dumps(details))


def standing_of(cells: Cells) -> Standing:
    *fields, for_children, details = cells
    cause, *rest = _STANDING_DEFAULTS if details is None else json.loads(details)
    fields += [bool(for_children), cause and Crash(*cause), *rest]
    return Standing(*fields)


def instance_cells(row: Row) -> Cells:
    ids = (row.key, row.run_id, row.first_run_id, row.parent and str(row.parent))
    return (*row.address, *ids, *row[_ROW_START:], *standing_cells(row.standing))


def row_cells(row: Row) -> Cells:
    """The cells of `INSTANCE`, and then the number of positions."""
    return (*instance_cells(row), row.positions)


def row_of(cells: Cells) -> Row:
    class_name, id, key, run_id, first_run_id, parent, *rest, positions = cells
    standing = standing_of(rest[-len(STANDING) :])
    known = (Address(class_name, id), key, run_id, first_run_id, Parent.parse(parent))
    return Row(*known, positions, standing, *rest[: -len(STANDING)])


def failure_cells(failure: Failure) -> Cells:
    return [getattr(failure, name) for name in FAILURE]


def crash_cells(crash: Crash) -> Cells:
    """As those of a failure. `Crash` takes them back from ``ended_at`` on."""
    return (None, crash.at, *crash)


def message_cells(message: OutboxMessage) -> Cells:
    return [str(cell) if isinstance(cell, Address) else cell for cell in message]


def message_of(cells: Cells) -> OutboxMessage:
    action, target, due_at, event, payload, parent, *rest = cells
    parent = parent and Address.split(parent)
    return OutboxMessage(action, Address.split(target), due_at, event, payload, parent, *rest)


def insert(table: str, columns: Sequence[str]) -> str:
    marks = ", ".join("?" * len(columns))
    return f"INSERT INTO wkflow_{table} ({', '.join(columns)}) VALUES ({marks})"


def update(columns: Sequence[str]) -> str:
    """Of an instance, whose key is the last parameter."""
    return f"UPDATE wkflow_instances SET {' = ?, '.join(columns)} = ? WHERE key = ?"
