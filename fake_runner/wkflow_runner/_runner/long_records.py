"""Warns of a record that has grown too long to replay in a component, where an event has 50 ms."""

from __future__ import annotations

from collections.abc import Sequence

from wkflow_runner._engine.records import Position
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._log import escape_for_log, log

LONGEST_RECORD = 8_000
"""In plain steps. See docs/built-workflows.md."""

_PLAIN_STEPS_IN_ANY_OTHER = 5
_POSITIONS_BETWEEN_LOOKS = 100


class LongRecords:
    """A `RunObserver`. Each instance is warned of once."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def ran(self, run: RunHost, began_at: int, before: Sequence[Position]) -> None:
        row, positions = run.row, run.journal.positions
        count, every = len(positions), _POSITIONS_BETWEEN_LOOKS
        if count * _PLAIN_STEPS_IN_ANY_OTHER <= LONGEST_RECORD:
            return
        if (count - 1) // every == (len(before) - 1) // every:
            return
        if row.first_run_id in self._warned or sum(map(_weight, positions)) <= LONGEST_RECORD:
            return
        self._warned.add(row.first_run_id)
        log.warning(
            "%s: its record of %s positions is too long to replay in a built component, where the "
            "limit is %s plain steps, or about %s other positions; use wf.restart or children to "
            "keep it shorter",
            escape_for_log(str(row.address)),
            f"{count:,}",
            f"{LONGEST_RECORD:,}",
            f"{LONGEST_RECORD // _PLAIN_STEPS_IN_ANY_OTHER:,}",
        )


def _weight(position: Position) -> int:
    result = position.result
    is_simple = isinstance(result, str) and not result.startswith(("{", "["))
    is_plain = is_simple and position.kind in ("step", "item") and not position.undoable
    return 1 if is_plain else _PLAIN_STEPS_IN_ANY_OTHER
