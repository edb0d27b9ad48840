"""The actor's own SQLite database, in Python's values.

A new actor gets its tables at its first write, and those that few need at the first write to each.
Until then, a query of such a table finds no rows.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from componentize_py_types import Err
from wit_world.imports import alarms, storage
from wit_world.imports import wasmkeep_actor_types as types

from wkflow_runner._errors import DatabaseError
from wkflow_runner._guest.host import with_room_for_a_copy
from wkflow_runner._records.schema import COMPONENT_FORMAT, TABLES
from wkflow_runner._records.store import Write

_NULL = types.Value_Null()
_CASES = {
    bool: lambda value: types.Value_Integer(int(value)),
    int: types.Value_Integer,
    str: lambda value: types.Value_Text(with_room_for_a_copy(value)),
    bytes: lambda value: types.Value_Blob(with_room_for_a_copy(value)),
}
OUR_TABLES = {statement.split()[2]: statement for statement in TABLES}
_SELDOM_NEEDED = ("wkflow_failures", "wkflow_event_keys", "wkflow_outbox")


@functools.cache
def tables() -> set[str]:
    """Those that exist, but for the host's."""
    names = _query("SELECT name FROM sqlite_master WHERE type = 'table'", ())
    return {name for [name] in names if not name.startswith("_")}


def query(sql: str, *parameters: object) -> list[list[Any]]:
    is_of_a_missing_table = any(name in sql for name in OUR_TABLES.keys() - tables())
    return [] if is_of_a_missing_table else _query(sql, parameters)


def execute(sql: str, parameters: Sequence[object] = (), *, durably: bool = False) -> None:
    existing = tables()
    for name, create in OUR_TABLES.items():
        if name not in existing and (name not in _SELDOM_NEEDED or name in sql):
            if existing.isdisjoint(OUR_TABLES):
                checked(storage.exec, f"PRAGMA user_version = {COMPONENT_FORMAT}", [])
            checked(storage.exec, create, [])
            existing.add(name)
    checked(storage.exec_durable if durably else storage.exec, sql, _values(parameters))


def commit(writes: Sequence[Write], alarm_at: int | None = None, *, durably: bool) -> None:
    """Make the writes and set the alarm, all or none."""
    if len(writes) == 1 and alarm_at is None:
        execute(*writes[0], durably=durably)
        return
    checked(storage.exec, "BEGIN", [])
    try:
        for write in writes:
            execute(*write)
        if alarm_at is not None:
            alarms.set_alarm(alarm_at)
        checked(storage.exec_durable if durably else storage.exec, "COMMIT", [])
    except (DatabaseError, MemoryError):
        tables.cache_clear()  # The rollback takes new ones back.
        with suppress(Err):  # A COMMIT that failed may have ended the transaction.
            storage.exec("ROLLBACK", [])
        raise


def checked(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except Err as error:
        raise DatabaseError(f"the actor's database failed: {error.value.message}") from None


def _query(sql: str, parameters: Sequence[object]) -> list[list[Any]]:
    rows = checked(storage.query, sql, _values(parameters)).values
    return [[getattr(cell, "value", None) for cell in row] for row in rows]


def _values(parameters: Sequence[object]) -> list[object]:
    return [_NULL if value is None else _CASES[type(value)](value) for value in parameters]
