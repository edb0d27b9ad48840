"""What the engine records about an instance."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import attrs

from wkflow_runner._engine.values import Result, decode_result

Kind = Literal["step", "sleep", "event"]
PositionState = Literal["running", "waiting", "done", "timed-out", "failed", "fatal"]

FINISHED = ("completed", "failed", "cancelled")


@attrs.frozen
class Failure:
    """An attempt of a step that gave no result."""

    attempt: int
    started_at: int
    ended_at: int | None
    """``None`` if the attempt was cut."""
    error: str


@attrs.frozen
class Position:
    """The record of one step, sleep or wait. Only an instance's last one can be pending."""

    kind: Kind
    name: str
    state: PositionState
    """``running`` (an attempt has begun) and ``waiting`` are pending. ``failed`` is a step that is
    out of attempts, and ``fatal`` one that raised `Fail`."""
    reached_at: int
    ended_at: int | None = None
    wake_at: int | None = None
    """A sleep's wake time, a wait's deadline, or a waiting step's next attempt."""
    attempts: int = 0
    attempted_at: int | None = None
    """When the latest attempt began."""
    result: Result | None = None
    """As it is stored; see `value`."""
    error: str | None = None
    failures: tuple[Failure, ...] = ()

    @property
    def value(self) -> Any:
        """A step's result, or the payload that a wait took."""
        return None if self.result is None else decode_result(self.result)

    @property
    def is_pending(self) -> bool:
        return self.state in ("running", "waiting")


class Standing(NamedTuple):
    """Where an instance stands between runs."""

    state: str
    due_at: int
    """When it next runs or, if it has finished, is deleted. There always is such a time (R17)."""
    wake_at: int | None = None
    waiting_for: str | None = None
    crashes: int = 0
    """How many runs in a row have died outside any step (R14)."""
    last_crash: str | None = None
    output: bytes | None = None
    error: str | None = None
