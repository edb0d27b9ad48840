"""All that the engine asks of the world: a journal to read and append to, and a host."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from typing import Any, Protocol, TypeVar

from wkflow_runner._engine.records import ChildLink, Failure, Position

T = TypeVar("T")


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
    """One instance's record, for the length of one run. Events may arrive while a step runs.

    Changes show in `positions` at once, and are written by the next commit. The host commits what
    is left when the run ends. Whatever a method raises ends the run, and is not the workflow's
    to catch.
    """

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        """Append a position or replace one, with the failed attempt that changed it."""

    def oldest_events(self, names: Collection[str]) -> list[tuple[int, str]]:
        """The key and name of the oldest untaken event of each name, in the order of arrival."""

    def take_event(self, key: int, name: str, index: int) -> bytes:
        """Give an event to the wait at ``index``, and return its payload."""

    def set_progress(self, progress: bytes) -> None: ...

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        """Put an attempt, and make every change durable, since its step is about to run (R8).

        False, with the attempt not put, if the instance was cancelled during this run.
        """

    def commit_ending(self) -> None:
        """Write how an attempt ended. If that fails, keep it to be written later (R17)."""


class Worker(Protocol):
    """How the user's code gets run."""

    def now(self) -> int: ...

    def should_pause(self, moved: int) -> bool:
        """Whether the run should end here, having moved this many positions on."""

    def is_interrupt(self, error: BaseException) -> bool:
        """Whether this is meant for the host's caller, such as Ctrl-C, and no workflow's fault."""

    def call_step(self, function: Callable[[], T]) -> T:
        """Call a step's function, which may block."""

    def call_beside(self, function: Callable[[], T], blocks: bool) -> Awaitable[T]:
        """The same inside `run_async`. One that blocks gets a thread, if the host has any."""

    def run_async(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine to its end, on an event loop of its own."""


class EngineHost(Protocol):
    """The host of one run."""

    reads_types: bool
    """Set once the run has read a value as a type, which is slow and which no record shows."""

    @property
    def worker(self) -> Worker: ...

    def input_needs_type(self) -> bool:
        """Whether the instance's parent said so of its input; see `typed.needs_a_type`."""

    def attempt_failed(self, position: Position, error: BaseException | None) -> None:
        """Told after a failed attempt is recorded. ``error`` is ``None`` if it was interrupted."""

    def start_child(self, child: ChildLink, input: bytes, needs_type: bool) -> None:
        """Start it, unless that was done, and see to it that its outcome arrives."""

    def cancel_child(self, child: ChildLink) -> None: ...
