"""The actor's own SQLite database, in Python's values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from componentize_py_types import Err
from wit_world.imports import alarms, storage
from wit_world.imports import wasmkeep_actor_types as types

from wkflow_runner._errors import DatabaseError
from wkflow_runner._guest.stopwatch import stopwatch
from wkflow_runner._records.store import Write

_NULL = types.Value_Null()
_CASES = {
    bool: lambda value: types.Value_Integer(int(value)),
    int: types.Value_Integer,
    str: types.Value_Text,
    bytes: types.Value_Blob,
}


def query(sql: str, *parameters: object) -> list[list[Any]]:
    rows = checked(storage.query, sql, _values(parameters)).values
    return [[getattr(cell, "value", None) for cell in row] for row in rows]


def execute(sql: str, parameters: Sequence[object]) -> None:
    """Make one write, which is not durable. The stopwatch goes on meanwhile."""
    checked(storage.exec, sql, _values(parameters))


def commit(writes: Sequence[Write], alarm_at: int | None = None, *, durably: bool) -> None:
    """Make the writes and set the alarm, all or none."""
    last = storage.exec_durable if durably else storage.exec
    # Stopping the watch takes two calls, and no step follows a commit that sets the alarm.
    with stopwatch.stopped if alarm_at is None else nullcontext():
        if len(writes) == 1 and alarm_at is None:
            checked(last, writes[0][0], _values(writes[0][1]))
            return
        checked(storage.exec, "BEGIN", [])
        try:
            for sql, parameters in writes:
                execute(sql, parameters)
            if alarm_at is not None:
                alarms.set_alarm(alarm_at)
            checked(last, "COMMIT", [])
        except DatabaseError:
            with suppress(Err):  # A COMMIT that failed may have ended the transaction.
                storage.exec("ROLLBACK", [])
            raise


def checked(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except Err as error:
        raise DatabaseError(f"the actor's database failed: {error.value.message}") from None


def _values(parameters: Sequence[object]) -> list[object]:
    return [_NULL if value is None else _CASES[type(value)](value) for value in parameters]
