"""All that is recorded about an instance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from wkflow_runner._engine.records import Crash, Failure, Position
from wkflow_runner._history import export, text
from wkflow_runner._history.records import Contents, Event, instance_of
from wkflow_runner._instance.records import Row


class History(Contents):
    """All that is recorded about an instance."""

    __slots__ = ()

    @property
    def id(self) -> str:
        return self.instance.id

    @property
    def run_id(self) -> str:
        return self.instance.run_id

    def to_json(self) -> dict[str, Any]:
        """The versioned export format, ready for ``json.dump``."""
        return export.to_json(self)

    @staticmethod
    def from_json(document: object) -> History:
        """Read what `to_json` gave, in this or any earlier release. Raises `HistoryError`."""
        return export.from_json(document, History)

    def describe(self) -> str:
        """Lines for people, safe to print on a terminal."""
        return text.describe(self)


def history_of(
    row: Row,
    input: bytes,
    progress: bytes | None,
    positions: Sequence[Position],
    failures: Mapping[int, Sequence[Failure]],
    events: Sequence[Event],
    crashes: Sequence[Crash],
) -> History:
    whole = tuple(
        position._replace(failures=tuple(failures[index])) if index in failures else position
        for index, position in enumerate(positions)
    )
    standing = row.standing
    return History(
        instance=instance_of(row._replace(positions=len(whole)), progress),  # A run may go on.
        input=input,
        output=standing.output,
        error=standing.error,
        positions=whole,
        events=tuple(events),
        crash_log=tuple(crashes),
        cause=standing.cause,
        progress=progress,
    )
