"""Reads a workflow out of an actor's database, for lists and histories. A real host has neither."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from wkflow._core.address import Address
from wkflow._core.wire import STATES
from wkflow_runner._engine.records import Failure, Position, PositionState, Standing
from wkflow_runner._engine.values import Result
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Event, Instance, instance_of
from wkflow_runner._instance.records import Row
from wkflow_runner._wasm.built_tables import BuiltTables

Read: TypeAlias = Callable[..., list[Any]]
"""Takes SQL, and parameters if there are any, and gives the rows."""

_CUT = "did not finish (trapped or cut)"


class WasmKeepTables:
    """Those of WasmKeep's own runner. They do not say when a position was reached or ended.

    The guest may have put anything in them, so each value is cast to its type.
    """

    def instance(self, address: Address, read: Read) -> Instance | None:
        rows = read(
            """SELECT status, CAST(coalesce(run_id, '') AS TEXT),
                CAST(coalesce(created_at, 0) AS INT), CAST(coalesce(updated_at, 0) AS INT),
                CAST(coalesce(unfinished_runs, 0) AS INT), coalesce(pos + 1, 0),
                CASE WHEN status = 'waiting' AND state = 'pending' THEN kind END,
                CAST(name AS TEXT), CAST(wasmkeep_wf.error AS TEXT),
                CAST(CASE kind WHEN 'step' THEN next_attempt_at ELSE wake_at END AS INT)
            FROM wasmkeep_wf
            LEFT JOIN wasmkeep_wf_step ON pos = (SELECT max(pos) FROM wasmkeep_wf_step)"""
        )
        if not rows or rows[0][0] not in STATES:
            return None
        state, run_id, *times, crashes, positions, waits_in, name, error, wake_at = rows[0]
        standing = Standing(
            state,
            due_at=0,
            wake_at=wake_at if waits_in else None,
            waiting_for=name if waits_in == "event" else None,
            crashes=crashes,
            error=error,
            retry_at=wake_at if waits_in == "step" else None,
        )
        row = Row(address, 0, run_id, run_id, None, int(positions), standing, *times)
        return attrs.evolve(instance_of(row, None), expires_at=None)

    def history(self, address: Address, read: Read) -> History | None:
        instance = self.instance(address, read)
        if instance is None:
            return None
        input, output, error = read(
            """SELECT CAST(coalesce(input, '') AS BLOB), CAST(output AS BLOB), CAST(error AS TEXT)
            FROM wasmkeep_wf"""
        )[0]
        events = [
            Event(*row)
            for row in read(
                """SELECT CAST(coalesce(name, '') AS TEXT), CAST(coalesce(payload, '') AS BLOB),
                    CAST(coalesce(received_at, 0) AS INT), CAST(consumed_at_pos AS INT)
                FROM wasmkeep_wf_event ORDER BY seq"""
            )
        ]
        rows = read(
            """SELECT kind, CAST(coalesce(name, '') AS TEXT), state, CAST(result AS BLOB),
                CAST(error AS TEXT), CAST(coalesce(attempts, 0) AS INT),
                CAST(CASE kind WHEN 'step' THEN next_attempt_at ELSE wake_at END AS INT)
            FROM wasmkeep_wf_step ORDER BY pos"""
        )
        return History(instance, input, output, error, _positions(instance, rows), tuple(events))


def _positions(instance: Instance, rows: list[Any]) -> tuple[Position, ...]:
    positions = []
    for index, (kind, name, recorded, result, error, attempts, wake_at) in enumerate(rows):
        is_past = index + 1 < len(rows) or instance.state == "completed"
        state = _state(kind, recorded, error, is_past)
        failed = kind == "step" and state in ("waiting", "failed") and error
        positions.append(
            Position(
                kind if kind in ("sleep", "event") else "step",
                name,
                state,
                reached_at=None,
                wake_at=wake_at if kind != "step" or state == "waiting" else None,
                attempts=attempts if kind == "step" else 0,
                result=_result(result) if kind == "step" and result is not None else result,
                error=error if failed else None,
                failures=(Failure(attempts, None, None, error),) if failed else (),
            )
        )
    return tuple(positions)


def _state(kind: str, recorded: str, error: str | None, is_past: bool) -> PositionState:
    if recorded == "failed":
        return "failed"
    if recorded == "done":
        return "timed-out" if kind == "event" and error == "timed out" else "done"
    if kind == "sleep" and is_past:  # A sleep's row stays pending for ever (K1).
        return "done"
    return "running" if error == _CUT else "waiting"


def _result(recorded: bytes) -> Result:
    """TypeScript records JSON, and Rust the value's own bytes."""
    try:
        return json.dumps(json.loads(recorded.decode()), allow_nan=False)
    except (ValueError, RecursionError):
        return recorded


def reader_of(read: Read) -> WasmKeepTables | BuiltTables | None:
    """The one that knows these tables. Its methods give None for an instance not yet started."""
    tables = read("SELECT name FROM sqlite_master WHERE type = 'table'")
    if ("wasmkeep_wf",) in tables:
        return WasmKeepTables()
    return BuiltTables() if ("wkflow_positions",) in tables else None
