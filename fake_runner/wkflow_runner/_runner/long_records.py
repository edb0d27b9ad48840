"""Warns of a record that may be too much to replay in a component, where an event has 50 ms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from wkflow_runner._engine.children import ANY_CHILD
from wkflow_runner._engine.records import Position
from wkflow_runner._engine.values import LONG_JSON
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._log import escape_for_log, log

LONGEST_RECORD = 8_000
"""In plain steps, which is also the unit of the weights below."""

_ANY_OTHER_POSITION, _TYPED_POSITION = 3, 6
_JSON_VALUE, _TYPED_VALUE = 1 / 12, 1
_CHILD_IN_A_WAIT = 1 / 6
_JSON_CHARACTER = 1 / 200
_BYTE = 1 / 4_000
"""Bytes take no time to replay, but memory."""

_POSITIONS_BETWEEN_LOOKS = 100
_SHORT_RESULT, _LARGE_RESULT = 50, 200


class LongRecords:
    """A `RunObserver`. Each instance is warned of once."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def watch(self, run: RunHost) -> Callable[[], None]:
        return partial(self._ran, run, max(len(run.journal.positions) - 1, 0))

    def _ran(self, run: RunHost, was_last: int) -> None:
        row, positions, every = run.row, run.journal.positions, _POSITIONS_BETWEEN_LOOKS
        has_grown = (len(positions) - 1) // every > was_last // every
        for position in positions[was_last:]:
            has_grown |= len(position.result or "") > _LARGE_RESULT
        if not has_grown or row.first_run_id in self._warned:
            return
        if (weight := weight_of(positions, run.reads_types)) > LONGEST_RECORD:
            self._warned.add(row.first_run_id)
            log.warning(
                "%s: its record may be too much to replay in a built component: it weighs as much "
                "as %s plain steps, and the limit is %s; use wf.restart, children or smaller "
                "results, or run it on workers",
                escape_for_log(str(row.address)),
                f"{weight:,.0f}",
                f"{LONGEST_RECORD:,}",
            )


def weight_of(positions: Sequence[Position], reads_types: bool) -> float:
    """At least what they take to replay. If any value has a type, all are taken to have one."""
    weight, children = 0.0, 0
    for position in positions:
        kind, result = position.kind, position.result or b""
        size = len(result)
        commas = result.count(b",") if isinstance(result, bytes) else result.count(",")
        if reads_types and result:
            weight += _TYPED_POSITION + commas * _TYPED_VALUE + size * _JSON_CHARACTER
        elif isinstance(result, bytes):
            weight += _ANY_OTHER_POSITION + size * _BYTE
        elif size < _SHORT_RESULT and result[0] not in "{[" and not position.undoable:
            weight += 1 if kind in ("step", "item") else _ANY_OTHER_POSITION
        else:
            parsing = commas * _JSON_VALUE + size * _JSON_CHARACTER
            weight += _ANY_OTHER_POSITION + (parsing if size < LONG_JSON else parsing / 2)
        if kind == "child":
            children += 1
        elif kind == "join" or position.awaited_children:
            is_for_any = position.name == ANY_CHILD
            weight += (children if is_for_any else position.awaited_children) * _CHILD_IN_A_WAIT
            children -= kind == "join" and position.state == "done"
    return weight
