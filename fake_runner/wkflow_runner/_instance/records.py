"""What a store keeps about an instance, beside the engine's records."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote

from wkflow._core.address import Address
from wkflow_runner._engine.records import Standing

KEYS_REMEMBERED = 100_000
"""How many of its events' keys an instance knows again."""


class Parent(NamedTuple):
    """The instance that started this one as its child."""

    address: Address
    event: str
    """The name of the event by which it wants the outcome. No other position has that name."""
    first_run_id: str
    input_needs_type: bool = False
    """See `typed.needs_a_type`."""

    def __str__(self) -> str:
        """As a header and a store hold it."""
        mark = " typed" if self.input_needs_type else ""
        return f"{quote(str(self.address))} {self.event} {self.first_run_id}{mark}"

    @classmethod
    def parse(cls, text: str | None) -> Parent | None:
        match (text or "").split(" "):
            case [address, event, first_run_id, *mark]:
                return cls(Address.split(unquote(address)), event, first_run_id, bool(mark))
        return None


class Row(NamedTuple):
    """An instance without its history."""

    address: Address
    key: int
    """The store's own number for it."""
    run_id: str
    first_run_id: str
    """The run id that it had before any restart."""
    parent: Parent | None
    positions: int
    standing: Standing
    created_at: int
    updated_at: int
    restarts: int = 0
    restarted_at: int | None = None
    forked_from: str | None = None
    forked_at: int | None = None
    unfinished_runs: int = 0
    """How many runs in a row a component has begun, since its host can end one without a word."""

    def restarted(self, run_id: str, now: int) -> Row:
        return self._replace(
            run_id=run_id,
            positions=0,
            standing=Standing("running", now),
            updated_at=now,
            restarts=self.restarts + 1,
            restarted_at=now,
            unfinished_runs=0,
        )


class OutboxMessage(NamedTuple):
    """A call that an instance leaves for a third party to make: see `outbox`."""

    action: Literal["tell", "cancel", "watch", "post"]
    target: Address
    due_at: int
    event: str = ""
    """The name of the event that brings the child's outcome. Of a post, the path."""
    payload: bytes = b""
    """What to tell or post."""
    parent: Address | None = None
    """Whom to tell once the watched child has finished."""
    run_id: str | None = None
    """That parent's. Once it has another, it no longer cares."""
    tries: int = 0


class ActiveRun:
    """What calls have done to an instance since its present run began."""

    __slots__ = ("got_event", "lock", "was_cancelled")

    def __init__(self, lock: AbstractContextManager[Any]) -> None:
        self.lock = lock
        """A call holds it while it changes the instance, and so does the run."""
        self.got_event = False
        self.was_cancelled = False


NO_RUN = ActiveRun(nullcontext())
"""For a journal that a call opens. That call already holds the lock."""
