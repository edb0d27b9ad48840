"""What the engine records about an instance."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import attrs

from wkflow_runner._engine.values import Result, decode_result

Kind = Literal[
    "step",
    "sleep",
    "event",
    "map",  # Its result is the number of items, and their positions follow it.
    "item",
    "undo",
    "any",  # `wait_any`. Its name is the event names, with a newline between them.
    "child",  # The start of a child. Its name is the class.
    "join",  # A wait for a child's outcome.
    "cancel",  # Of a child.
    "value",  # `now`, `random` or `uuid`.
    "patch",
]
PositionState = Literal["running", "waiting", "done", "timed-out", "failed", "fatal"]

FINISHED = ("completed", "failed", "cancelled")
HELD = "held: "
"""How the error of a held instance begins."""
CHILD_EVENT_PREFIX = "wkflow-child:"
"""A child's outcome is an event: its state, a newline, and its output or its error."""


@attrs.frozen
class Failure:
    """An attempt of a step that gave no result."""

    attempt: int
    started_at: int | None
    ended_at: int | None
    """``None`` if the attempt was interrupted, such as by a crash."""
    error: str
    error_type: str | None = attrs.field(default=None, eq=False)
    """The name of the exception's class."""
    place: str | None = attrs.field(default=None, eq=False)
    """Where in the user's code it was raised, as in ``shop.py:12 in charge``."""
    traceback: str | None = attrs.field(default=None, eq=False, repr=False)


class Crash(NamedTuple):
    """An exception that ended a run, such as one outside any step (R14)."""

    at: int
    error: str
    error_type: str | None = None
    place: str | None = None
    traceback: str | None = None


class ChildLink(NamedTuple):
    """A child, as its parent records it."""

    class_name: str
    id: str
    event: str
    """The name of the event that brings its outcome."""
    detached: bool


class Position(NamedTuple):
    """The record of one call of ``wf``, such as a step, a sleep or a wait."""

    # The order of these fields is stored, so a new one goes last.

    kind: Kind
    name: str
    state: PositionState
    """``running`` (an attempt has begun) and ``waiting`` are pending. ``failed`` is a step that is
    out of attempts, and ``fatal`` one that raised `Fail`."""
    reached_at: int | None
    """``None`` only where WasmKeep's own runner made the record."""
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
    """Every failed attempt. Only a history has them: a run does not need them."""
    error_type: str | None = None
    undoable: bool = False
    """Whether the step has an undo."""
    undoes: int | None = None
    """Of an undo: the position of its step."""
    source: str | None = None
    """Of a wait for one of several things: the name of the event that it took."""
    child: ChildLink | None = None
    is_clean_up: bool = False
    """Whether it was first reached after a cancel."""
    must_finish: bool = False
    """Whether it gets its remaining attempts even after a cancel, so that it can be undone."""
    unrecorded_by: str | None = None
    """The version of the step's code, while a result that could not be recorded holds it."""
    attempts_before: int = 0
    """How many attempts it had made when it was last resumed."""
    gathered_at: int | None = None
    """Of a step of `Run.gather`: the position of the first of them."""
    captured: str | None = None
    """Digests that show a loop over a set to have changed its order."""
    ignored: str | None = None
    """The fields of its payload that were not read, as a JSON list; see `typed.read_sent`."""
    ignored_input: str | None = None
    """Of the first position: the same for the instance's input."""
    awaited_children: int = 0
    """Of a `Run.wait_any` for events: how many children could end it too."""
    awaited_child: str | None = None
    """The event that brings the outcome of the first of them."""

    @property
    def value(self) -> Any:
        """A step's result, or the payload that a wait took."""
        return None if self.result is None else decode_result(self.result)

    @property
    def is_pending(self) -> bool:
        return self.state in ("running", "waiting")


class Standing(NamedTuple):
    """Where an instance stands between runs."""

    # The order of these fields is stored, so a new one goes last.
    state: str
    due_at: int
    """When it next runs or, if nothing is left to do, is deleted. There always is a time (R17)."""
    wake_at: int | None = None
    waiting_for: str | None = None
    crashes: int = 0
    """How many runs in a row have died outside any step (R14), or have left it held."""
    last_crash: str | None = None
    output: bytes | None = None
    error: str | None = None
    retry_at: int | None = None
    """When a failed step or a crashed run is tried again."""
    undoing: str | None = None
    """While undos run: the error to fail with afterwards, which is empty after a cancel."""
    waiting_for_children: bool = False
    cause: Crash | None = None
    """When, why and where it began to fail. Later standings keep it, as they do the next field."""
    cancelled_at: int | None = None

    @property
    def is_held(self) -> bool:
        """Whether it waits for its code to be mended."""
        return is_held(self.state, self.error)

    @property
    def is_over(self) -> bool:
        """Whether only its deletion is left."""
        return self.state in FINISHED and self.undoing is None


def is_held(state: str, error: str | None) -> bool:
    return state in ("waiting", "cancelled") and error is not None and error.startswith(HELD)


class Ending(NamedTuple):
    """How one pass over the workflow function ended."""

    how: Literal[
        "completed",
        "failed",
        "cancelled",  # The function has cleaned up after a cancel.
        "faulty",  # The code is at fault, as when it does not fit the record (R12).
        "waiting",
        "interrupted",  # It found an attempt that never ended, and the next is not yet due.
        "paused",  # There is more to do, in another pass.
        "restarted",  # The output is the new input.
        "undone",  # The error tells what was not undone.
        "crashed",  # The workflow's own code raised.
        "broke",  # The journal or the host raised.
    ]
    output: bytes | None = None
    error: str | None = None
    exception: BaseException | None = None
    found: tuple[Kind, str] | None = None
    """What the code asked for where it diverged."""
    pending: Position | None = None
    """What it waits for."""
    must_undo: bool = False
    retry_at: int | None = None
    """Of a crash: the backoff of the run's last attempt, if it made one (R14)."""
    cause: BaseException | None = None
    """The `Fail` that it failed with."""

    @property
    def is_fault(self) -> bool:
        return self.how in ("faulty", "crashed")
