"""What the host asks of a class of actors."""

from __future__ import annotations

from typing import NamedTuple, Protocol, runtime_checkable

from wkflow._core.call import Message, Response


class Alarm(NamedTuple):
    """Alarms run in the order in which these sort."""

    due_at: int
    order: int
    """Breaks a tie: the older actor has the lower number."""
    id: str


class ActorClass(Protocol):
    """All the actors of one class. The host calls `answer` and `run_alarm` in an actor's turn.

    Whenever an answer sets an alarm, the class tells the host with `Host.wake`.
    """

    def answer(self, id: str, message: Message) -> Response:
        """Handle one call, or raise `wkflow.CallError`."""

    def is_quick(self, message: Message) -> bool:
        """Whether the answer never blocks, so that an event loop may work it out itself."""

    def run_alarm(self, id: str) -> int | None:
        """Do what is due, if anything is. Give the time of the actor's next alarm."""

    def due(self, until: int, limit: int) -> list[Alarm]:
        """The first alarms that fall due by ``until``, in order."""

    def next_due_at(self, after: int, *, deletions: bool) -> int | None:
        """The first alarm later than ``after``. ``deletions``: also one that only cleans up."""


@runtime_checkable
class FollowsTheClock(Protocol):
    """An `ActorClass` that wants to know when the wall clock steps back."""

    def make_due(self, id: str, was_due_by: int) -> None:
        """Make due now what was due by the later time that the clock showed before."""
