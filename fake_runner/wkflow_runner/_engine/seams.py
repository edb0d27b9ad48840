"""All that the engine asks of the world: a journal to read and append to, and a host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from wkflow_runner._engine.records import Position


class Record(Protocol):
    """What a replay reads."""

    @property
    def id(self) -> str: ...

    @property
    def run_id(self) -> str: ...

    @property
    def input(self) -> bytes: ...

    @property
    def positions(self) -> Sequence[Position]: ...


class Journal(Record, Protocol):
    """One instance's record, for the length of one run.

    Changes show in `positions` at once, and are written by the next commit. The host commits what
    is left when the run ends. Whatever a method raises ends the run, and is not the workflow's
    to catch.
    """

    def put(self, index: int, position: Position) -> None:
        """Append a position, or replace the last one."""

    def take_event(self, name: str, index: int) -> bytes | None:
        """Give the wait at ``index`` the oldest event of this name that no wait has taken."""

    def commit_attempt(self) -> None:
        """Make every change durable, because a step is about to have its effect (R8)."""

    def commit_ending(self) -> None:
        """Write how an attempt ended. If that fails, keep it to be written later (R17)."""


class Host(Protocol):
    def now(self) -> int: ...

    def is_stopping(self) -> bool:
        """Whether the run should end before its next step."""

    def is_interrupt(self, error: BaseException) -> bool:
        """Whether this is meant for the host's caller, such as Ctrl-C, and no workflow's fault."""

    def attempt(self, name: str, function: Callable[[], object]) -> object:
        """Call a step's function."""

    def forces_timeout(self, name: str) -> bool:
        """Whether the wait for this event is to time out now."""

    def attempt_failed(self, position: Position, error: BaseException | None) -> None:
        """Told after a failed attempt is recorded. ``error`` is ``None`` for a cut one."""


class Cut(BaseException):
    """Raised by `Host.attempt` to end the run as the death of the process would."""
