"""What a runner tells about its instances. Times are milliseconds since the Unix epoch."""

from __future__ import annotations

from typing import Any

import attrs

from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, Crash, Position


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
    """The name of the event that it waits for. Several have a newline between them."""
    positions: int
    crashes: int
    """How many of its runs in a row have raised outside any step."""
    last_crash: str | None
    forked_from: str | None
    """The id of the original, if this is a fork."""
    forked_at: int | None
    """The first position that the fork did not copy."""
    retry_at: int | None = None
    """When a failed step or a crashed run is tried again."""
    undoing: bool = False
    """Whether it has undos still to run."""
    waiting_for_children: bool = False
    parent: str | None = None
    """The ``class/id`` of the instance whose child it is."""
    restarts: int = 0

    @property
    def address(self) -> str:
        return f"{self.class_name}/{self.id}"

    def to_json(self) -> dict[str, Any]:
        return {
            "class": self.class_name,
            "id": self.id,
            "run_id": self.run_id,
            "state": self.state,
            "created_at": self.created_at,
            "updated_at": self.updated_at,
            "wake_at": self.wake_at,
            "waiting_for": self.waiting_for,
            "positions": self.positions,
            "crashes": self.crashes,
            "last_crash": self.last_crash,
            "forked_from": self.forked_from,
            "forked_at": self.forked_at,
            **self._added_in_version_2(),
        }

    def _added_in_version_2(self) -> dict[str, Any]:
        fields = {
            "retry_at": self.retry_at,
            "undoing": self.undoing,
            "waiting_for_children": self.waiting_for_children,
            "parent": self.parent,
            "restarts": self.restarts,
        }
        return {name: value for name, value in fields.items() if value}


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

    @property
    def outcome(self) -> str | None:
        """The state in which a child ended, if this event tells of that."""
        if not self.name.startswith(CHILD_EVENT_PREFIX):
            return None
        return self.payload[:20].partition(b"\n")[0].decode("utf-8", "replace")


@attrs.frozen
class Contents:
    """The fields of a `History`."""

    instance: Instance
    input: bytes
    output: bytes | None
    error: str | None
    positions: tuple[Position, ...]
    events: tuple[Event, ...]
    crash_log: tuple[Crash, ...] = ()
    """Each run that raised outside any step, also if the instance has got past it since."""
