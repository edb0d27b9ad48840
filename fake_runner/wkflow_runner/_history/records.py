"""What a runner tells about its instances. Times are milliseconds since the Unix epoch."""

from __future__ import annotations

from typing import Any

import attrs

from wkflow_runner._engine.records import Position


@attrs.frozen
class Instance:
    """An instance, without its history."""

    class_name: str
    id: str
    run_id: str
    state: str
    created_at: int
    updated_at: int
    """When its latest run ended, or it was cancelled."""
    wake_at: int | None
    waiting_for: str | None
    positions: int
    crashes: int
    """How many of its runs in a row have raised outside any step."""
    last_crash: str | None
    forked_from: str | None
    """The id of the original, if this is a fork."""
    forked_at: int | None
    """The first position that the fork did not copy."""

    @property
    def address(self) -> str:
        return f"{self.class_name}/{self.id}"

    def to_json(self) -> dict[str, Any]:
        fields = attrs.asdict(self)
        return {"class": fields.pop("class_name"), **fields}


@attrs.frozen
class Page:
    instances: tuple[Instance, ...]
    next: str | None
    """The ``after`` that gives the next page, if there is one."""


@attrs.frozen
class Event:
    name: str
    payload: bytes
    received_at: int
    taken_by: int | None
    """The position of the wait that took it."""


@attrs.frozen
class History:
    """All that is recorded about an instance."""

    instance: Instance
    input: bytes
    output: bytes | None
    error: str | None
    positions: tuple[Position, ...]
    events: tuple[Event, ...]

    @property
    def id(self) -> str:
        return self.instance.id

    @property
    def run_id(self) -> str:
        return self.instance.run_id

    # The renderings are built on these records, so they are imported where they are used.

    def to_json(self) -> dict[str, Any]:
        """The versioned export format, ready for ``json.dump``."""
        from wkflow_runner._history.export import to_json

        return to_json(self)

    @staticmethod
    def from_json(document: object) -> History:
        """Read what `to_json` gave, in this or any earlier release. Raises `HistoryError`."""
        from wkflow_runner._history.export import from_json

        return from_json(document)

    def describe(self) -> str:
        """Lines for people, safe to print on a terminal."""
        from wkflow_runner._history.text import describe

        return describe(self)
