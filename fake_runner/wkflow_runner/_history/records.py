"""What a runner tells about its instances. Times are milliseconds since the Unix epoch."""

from __future__ import annotations

from typing import Any

import attrs

from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, HELD, Crash, Position, is_held
from wkflow_runner._instance.records import Row

PREVIEW_BYTES = 1_000
"""How much of an error or of a progress value an `Instance` has."""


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
    """How many of its runs in a row have raised outside any step, or left it held."""
    last_crash: str | None
    forked_from: str | None
    """The id of the original, if this is a fork."""
    forked_at: int | None
    """The first position that the fork did not copy."""
    retry_at: int | None
    """When a failed step or a crashed run is tried again."""
    undoing: bool
    """Whether it has undos still to run."""
    waiting_for_children: bool
    parent: str | None
    """The ``class/id`` of the instance whose child it is."""
    restarts: int
    restarted_at: int | None
    cancelled_at: int | None
    expires_at: int | None
    """When its retention ends, once nothing else is left to do."""
    error: str | None
    """The start of its status's error."""
    progress: str | None
    """The start of its progress value, as text."""

    @property
    def address(self) -> str:
        return f"{self.class_name}/{self.id}"

    @property
    def held(self) -> str | None:
        """The reason, if it is held."""
        return (self.error or "").removeprefix(HELD) if is_held(self.state, self.error) else None

    def to_json(self) -> dict[str, Any]:
        fields = attrs.asdict(self)
        return {"class": fields.pop("class_name"), **fields, "held": self.held}


def instance_of(row: Row, progress: bytes | None) -> Instance:
    standing = row.standing
    return Instance(
        class_name=row.address.class_name,
        id=row.address.id,
        run_id=row.run_id,
        state=standing.state,
        created_at=row.created_at,
        updated_at=row.updated_at,
        wake_at=standing.wake_at,
        waiting_for=standing.waiting_for,
        positions=row.positions,
        crashes=standing.crashes,
        last_crash=standing.last_crash,
        forked_from=row.forked_from,
        forked_at=row.forked_at,
        retry_at=standing.retry_at,
        undoing=standing.undoing is not None,
        waiting_for_children=standing.waiting_for_children,
        parent=str(row.parent.address) if row.parent else None,
        restarts=row.restarts,
        restarted_at=row.restarted_at,
        cancelled_at=standing.cancelled_at,
        expires_at=standing.due_at if standing.is_over else None,
        error=preview(standing.error),
        progress=preview(progress),
    )


def preview(value: str | bytes | None) -> str | None:
    if isinstance(value, str):
        start = value[:PREVIEW_BYTES].encode("utf-8", "replace")[:PREVIEW_BYTES]
        return start.decode("utf-8", "ignore")
    return None if value is None else value[:PREVIEW_BYTES].decode("utf-8", "replace")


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
    cause: Crash | None = None
    """When, why and where it began to fail, if it did."""
    progress: bytes | None = None
