"""The alarms of every class as one timetable, and the chain of actors whose code is running."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from wkflow._core.address import Address
from wkflow_runner._host.actors import ActorClass
from wkflow_runner._host.clock import NEVER

T = TypeVar("T")


class _Link:
    __slots__ = ("address", "owner")

    def __init__(self, owner: Alarms | None, address: Address) -> None:
        self.owner = owner
        self.address = address


# A step may use a second runner, so the chain has the links of every host.
_chain: ContextVar[tuple[_Link, ...]] = ContextVar("wkflow_runner_chain", default=())


def running_actor() -> Address | None:
    """The actor whose code this is, on any host."""
    links = _chain.get()
    return links[-1].address if links else None


class LastingLink:
    """For a thread that outlives a run: it is the actor's own while it is lent the turn."""

    def __init__(self) -> None:
        self._link = _Link(None, running_actor() or Address("", ""))

    def enter(self) -> None:
        _chain.set((self._link,))

    @contextmanager
    def lent(self) -> Iterator[None]:
        self._link.owner = links[-1].owner if (links := _chain.get()) else None
        try:
            yield
        finally:
            self._link.owner = None


class Alarms:
    def __init__(self, now: Callable[[], int]) -> None:
        self.now = now
        self.classes: dict[str, ActorClass] = {}
        self.patience_s: dict[str, float] = {}
        self.answers_during_runs: dict[str, bool] = {}
        self.away_until: Callable[[Address], int | None] = lambda address: None
        self.resting: dict[Address, int] = {}
        """Actors whose alarms are held back, each until a time."""

    def chain(self) -> tuple[Address, ...]:
        """The actors whose code led to the present call. The last one is making it."""
        links = _chain.get()
        return tuple(link.address for link in links if link.owner is self) if links else ()

    def inside(self, address: Address, work: Callable[..., T], *arguments: object) -> T:
        link = _Link(self, address)
        token = _chain.set((*_chain.get(), link))
        try:
            return work(*arguments)
        finally:
            link.owner = None  # A task that the actor left behind keeps a copy of the chain.
            _chain.reset(token)

    def run(self, address: Address) -> int | None:
        """Do what is due, and give the time when something next is. The caller holds the turn."""
        self.resting.pop(address, None)
        if (back_at := self.away_until(address)) is not None:
            self.resting[address] = back_at
            return back_at
        run_alarm = self.classes[address.class_name].run_alarm
        return self.inside(address, run_alarm, address.id)

    def due(
        self, class_name: str, until: int, limit: int, skipped: Collection[Address] = ()
    ) -> list[tuple[int, int, Address]]:
        """The first of a class's alarms that may run by ``until``, in order."""
        resting = self.resting.copy()
        found = []
        for due_at, order, id in self.classes[class_name].due(
            until, limit + len(resting) + len(skipped)
        ):
            address = Address(class_name, id)
            due_at = max(due_at, resting.get(address, 0))
            if due_at <= until and address not in skipped:
                found.append((due_at, order, address))
        return sorted(found)[:limit]

    def next_due_at(self, after: int, *, deletions: bool) -> int:
        firsts = [c.next_due_at(after, deletions=deletions) for c in list(self.classes.values())]
        rests = [moment for moment in self.resting.copy().values() if moment > after]
        return min((moment for moment in (*firsts, *rests) if moment is not None), default=NEVER)
