"""The manual clock: one thing happens at a time, and what is due runs before the next call."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from wkflow._core.address import Address
from wkflow._core.clock import monotonic
from wkflow_runner._host.alarms import Alarms
from wkflow_runner._host.clock import NEVER, ManualClock
from wkflow_runner._host.threads import outside_any_loop
from wkflow_runner._host.turns import GaveUp, Turns

T = TypeVar("T")

_EVERYTHING = Address("", "")
"""The turn of the whole host."""
_STALLED_S = 0.5
"""A call from another thread, or over HTTP, may be one that the running step waits for. Nothing
tells the two apart, so once a run has lasted this long, calls stop waiting for due work."""


class ManualScheduler:
    def __init__(self, alarms: Alarms, turns: Turns, clock: ManualClock) -> None:
        self._alarms = alarms
        self._turns = turns
        self._clock = clock
        # While the clock stands still, only the woken can be due, which saves a search per call.
        self._woken: deque[Address] = deque()
        self._is_woken: set[Address] = set()
        self._must_search = True
        self._run_began = math.inf
        self._spent_s: dict[Address, float] = {}
        self.put_off: set[Address] = set()
        """Actors that stay due however long they run. They go on after the present call."""
        self.ran_in_the_move: set[Address] = set()
        """The actors that the latest move of the clock ran."""
        self._closed = False

    def start(self) -> None:
        """Nothing runs in the background."""

    def call(self, address: Address, work: Callable[[], T], deadline: float) -> T:
        return self.after_due_work(lambda: self._turns.call(address, work, deadline), deadline)

    async def acall(
        self, address: Address, work: Callable[[], T], deadline: float, *, is_quick: bool
    ) -> T:
        if not self._alarms.chain():
            settled = partial(self._settled, partial(self._turns.call, address, work, deadline))
            try:
                return await self._turns.acall(_EVERYTHING, settled, deadline, self._is_stalled)
            except GaveUp:
                pass
        return await self._turns.acall(address, work, deadline)

    def after_due_work(self, work: Callable[[], T], deadline: float = math.inf) -> T:
        # The due work waits for the running step, so a step's own call must not wait for it.
        if not self._alarms.chain():
            try:
                return self._turns.call(
                    _EVERYTHING, lambda: self._settled(work), deadline, self._is_stalled
                )
            except GaveUp:
                pass
        return work()

    def wake(self, address: Address, due_at: int) -> None:
        if due_at <= self._clock.now() and address not in self._is_woken:
            self._is_woken.add(address)
            self._woken.append(address)

    def search_again(self) -> None:
        self._must_search = True

    def close(self) -> None:
        self._closed = True

    def alone(self, work: Callable[[], T]) -> T:
        """Do ``work`` after what is due, with nothing else going on. It may use what follows."""
        if self._alarms.chain():
            raise RuntimeError("a workflow or a step cannot move the clock")
        return self._turns.call(_EVERYTHING, partial(self._settled, work), math.inf)

    def if_alone(self, work: Callable[[], object]) -> None:
        """`alone`, unless a step is taking long, since it may be waiting for the caller."""
        with suppress(GaveUp):
            self._turns.call(_EVERYTHING, partial(self._settled, work), math.inf, self._is_stalled)

    def move_to(self, moment: int) -> int:
        self._run_due(moment)
        self._clock.record(moment)
        self._clock.move_to(moment)
        return moment

    def next_due_at(self) -> int:
        return self._alarms.next_due_at(self._clock.now(), deletions=False)

    def alarm_of(self, address: Address) -> int:
        """When the actor next runs."""
        if address in self.put_off:
            return self._clock.now()
        if address in self._alarms.resting:
            return self._alarms.resting[address]
        # Nothing is due, so this only asks.
        run_alarm = self._alarms.classes[address.class_name].run_alarm
        due_at = self.in_turn(address, partial(run_alarm, address.id))
        return NEVER if due_at is None else due_at

    def in_turn(self, address: Address, work: Callable[[], T]) -> T:
        return self._turns.call(address, work, math.inf)

    def _is_stalled(self) -> bool:
        return monotonic() - self._run_began > _STALLED_S

    def _settled(self, work: Callable[[], T]) -> T:
        self._spent_s.clear()
        if self._must_search or self.put_off:
            self._run_due(self._clock.now())
        while self._woken and not self._closed:
            address = self._woken.popleft()
            self._is_woken.discard(address)
            if address not in self.put_off:
                self._run(address)
        return work()

    def _run_due(self, until: int) -> None:
        """Run what falls due by ``until``, in order, each at its own time."""
        self._must_search = True
        self.put_off.clear()
        self.ran_in_the_move.clear()
        self._spent_s.clear()
        while not self._closed:
            self._woken.clear()
            self._is_woken.clear()
            classes = list(self._alarms.classes)
            firsts = [d for c in classes for d in self._alarms.due(c, until, 1, self.put_off)]
            if not firsts:
                break
            due_at, _, address = min(firsts)
            if due_at > self._clock.now():
                self._spent_s.clear()
            self._clock.move_to(due_at)
            self.ran_in_the_move.add(address)
            self._run(address)
        self._must_search = False

    def _run(self, address: Address) -> None:
        self._run_began = began = monotonic()
        try:
            due_at = outside_any_loop(
                lambda: self._turns.call(address, lambda: self._alarms.run(address), math.inf)
            )
        except BaseException:
            self._must_search = True
            raise
        finally:
            self._run_began = math.inf
        if due_at is not None and due_at <= self._clock.now():
            self._spent_s[address] = spent = self._spent_s.get(address, 0) + monotonic() - began
            if spent >= self._alarms.patience_s[address.class_name]:
                self.put_off.add(address)
            self.wake(address, due_at)
