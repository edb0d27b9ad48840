"""The host: it checks a call, waits for the actor's turn, and has its class answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from wkflow._core.address import Address, check_address, check_sizes
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._errors import DatabaseError
from wkflow_runner._host.actors import ActorClass
from wkflow_runner._host.alarms import Alarms
from wkflow_runner._host.clock import ManualClock, real_now
from wkflow_runner._host.real import RealScheduler
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._host.turns import GaveUp, Turns, closed_error
from wkflow_runner._log import escape_for_log, log

if TYPE_CHECKING:
    from wkflow_runner._host.manual import ManualScheduler

T = TypeVar("T")

CALL_TIMEOUT_S = 30.0
"""As long as a real host gives an event (K4). It ends a call stuck behind its own run (R18)."""

_CLOSING_GRACE_S = 5.0
_RUN_WAITED_FOR_S = 1.0


class Interference(Protocol):
    """What a test does to an actor from outside. The checks raise `CallError`."""

    def away_until(self, address: Address) -> int | None: ...

    def check_present(self, address: Address) -> None: ...

    def check_reply(self, address: Address, message: Message) -> None: ...


class Host:
    """Add the classes, then `start` it. It is safe to use from many threads."""

    def __init__(self, manual_clock: ManualClock | None) -> None:
        self.now: Callable[[], int] = manual_clock.now if manual_clock else real_now
        self.is_stopping = False
        """Whether actors should end their work as soon as they can."""
        self.is_closed = False
        self.closing_grace_s = _CLOSING_GRACE_S
        self._interference: Interference | None = None
        self._alarms = alarms = Alarms(self.now)
        self._turns = turns = Turns()
        self.chain = alarms.chain
        self.manual: ManualScheduler | None = None
        if manual_clock:
            from wkflow_runner._host import manual  # Only tests need it.

            self.manual = manual.ManualScheduler(alarms, turns, manual_clock)
        self._scheduler = self.manual or RealScheduler(alarms, turns)

    @property
    def is_manual(self) -> bool:
        return self.manual is not None

    def add_class(
        self,
        name: str,
        actors: ActorClass,
        patience_s: float = 20,
        *,
        answers_during_runs: bool = False,
    ) -> None:
        """Add or replace a class.

        On the manual clock, an actor whose alarm stays due gets ``patience_s`` before each call.
        On the real clock, a class that ``answers_during_runs`` gets calls beside a long run.
        """
        self._alarms.answers_during_runs[name] = answers_during_runs
        self._alarms.patience_s[name] = patience_s
        self._alarms.classes[name] = actors
        self._scheduler.search_again()

    def limit_runs(self, limit: RunLimit) -> None:
        """On the real clock, and before it starts."""
        assert isinstance(self._scheduler, RealScheduler)
        self._scheduler.limit = limit

    def start(self) -> None:
        self._scheduler.start()

    def interfere(self, interference: Interference) -> None:
        self._interference = interference
        self._alarms.away_until = interference.away_until

    def wake(self, address: Address, due_at: int) -> None:
        """Note that an actor has set its alarm."""
        if address.class_name in self._alarms.classes:
            self._scheduler.wake(address, due_at)

    def call(self, address: Address, message: Message, deadline: float | None = None) -> Response:
        """Serve one call, or raise `CallError`. The deadline is on `wkflow._core.clock`."""
        self._admit(address, message)
        if deadline is None:
            deadline = monotonic() + CALL_TIMEOUT_S
        try:
            return self._scheduler.call(address, lambda: self.answer(address, message), deadline)
        except DatabaseError as error:
            return _database_failure(address, error)

    async def acall(self, address: Address, message: Message, deadline: float) -> Response:
        """`call` for asyncio. Waiting for the actor's turn takes no thread."""
        is_quick = self._admit(address, message).is_quick(message)
        work = partial(self.answer, address, message)
        try:
            return await self._scheduler.acall(address, work, deadline, is_quick=is_quick)
        except DatabaseError as error:
            return _database_failure(address, error)

    def in_turn(self, address: Address, work: Callable[[], T], deadline: float) -> T:
        """Do ``work`` while the actor does nothing else."""
        return self._scheduler.call(address, work, deadline)

    def after_the_run(self, address: Address, work: Callable[[], T], deadline: float) -> T:
        """`in_turn`, for work in no hurry. Beside a run that writes much, it would slow both."""
        until = monotonic() + _RUN_WAITED_FOR_S
        with suppress(GaveUp):
            return self._turns.call(address, work, deadline, lambda: monotonic() > until)
        return self.in_turn(address, work, deadline)

    def answer(self, address: Address, message: Message) -> Response:
        """Serve a call for whoever holds the actor's turn."""
        interference = self._interference
        if interference is None:
            return self.answer_plainly(address, message)
        interference.check_present(address)
        response = self.answer_plainly(address, message)
        interference.check_reply(address, message)
        return response

    def answer_plainly(self, address: Address, message: Message) -> Response:
        """`answer`, with no interference."""
        return self._alarms.inside(address, self._class_of(address).answer, address.id, message)

    def after_due_work(self, work: Callable[[], T]) -> T:
        """On the manual clock, what is due runs first."""
        return self._scheduler.after_due_work(work)

    def may_block(self) -> AbstractContextManager[None]:
        """Put it around users' code, so that other actors get a thread if that takes long."""
        return self._turns.pool.may_block

    def stop_alarms(self) -> None:
        self.is_stopping = True
        self._scheduler.close()

    def close(self) -> None:
        """Wait a while for the work in hand, and refuse all else."""
        self.is_closed = True
        self._turns.close(self.closing_grace_s)

    def _admit(self, address: Address, message: Message) -> ActorClass:
        chain = self.chain()
        if self.is_closed and not chain:  # A step that is finishing may still call other actors.
            raise closed_error()
        check_address(address.class_name, address.id)
        check_sizes(message.body)
        actors = self._class_of(address)
        if address in chain:
            raise CallError("reentrant")
        return actors

    def _class_of(self, address: Address) -> ActorClass:
        actors = self._alarms.classes.get(address.class_name)
        if actors is None:
            raise CallError("invalid-address", "no such actor class")
        return actors


def _database_failure(address: Address, error: DatabaseError) -> Response:
    """R17's answer."""
    log.error("%s: %s", escape_for_log(str(address)), error)
    return Response(500, f"{error}\n".encode())
