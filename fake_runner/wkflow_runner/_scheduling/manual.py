"""The manual clock: one thing happens at a time, and what is due runs before the next call."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from wkflow_runner._clock import END_OF_TIME, ManualClock, later
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._runs import Runs
from wkflow_runner._scheduling.turns import GaveUp, Turns
from wkflow_runner._store.cache import Row
from wkflow_runner._store.catalog import unknown_instance
from wkflow_runner._store.store import Store

T = TypeVar("T")

_EVERYTHING = ""
"""The turn of the whole runner. No instance has this address."""
_STALLED_S = 0.5
"""A call from another thread, or over HTTP, may be one that the running step waits for. Nothing
tells the two apart, so once a run has lasted this long, calls stop waiting for due work."""
_MAX_WAKE_UPS = 10_000


class ManualScheduler:
    def __init__(self, store: Store, runs: Runs, turns: Turns, clock: ManualClock) -> None:
        self._store = store
        self._runs = runs
        self._turns = turns
        self._clock = clock
        # While the clock stands still, only the woken can be due, which saves a search per call.
        self._woken: deque[str] = deque()
        self._must_search = True
        self._run_began = math.inf
        self._closed = False

    def call(self, address: str, work: Callable[[], T], deadline: float) -> T:
        return self.look(partial(self._turns.call, address, work, deadline), deadline)

    async def acall(
        self, address: str, work: Callable[[], T], deadline: float, *, only_reads: bool
    ) -> T:
        if self._runs.current() is None:
            settled = partial(self._settled, partial(self._turns.call, address, work, deadline))
            try:
                return await self._turns.acall(_EVERYTHING, settled, deadline, self._is_stalled)
            except GaveUp:
                pass
        return await self._turns.acall(address, work, deadline)

    def look(self, work: Callable[[], T], deadline: float = math.inf) -> T:
        """Do ``work`` after what is due, unless a step may be waiting for it."""
        if self._runs.current() is None:
            settled = partial(self._settled, work)
            try:
                return self._turns.call(_EVERYTHING, settled, deadline, self._is_stalled)
            except GaveUp:
                pass
        return work()

    def wake(self, address: str, due_at: int) -> None:
        if due_at <= self._clock.now():
            self._woken.append(address)

    def close(self) -> None:
        self._closed = True

    def advance(self, ms: int) -> int:
        return self._alone(lambda: self._move_to(later(self._clock.now(), ms)))

    def advance_to_next(self) -> int | None:
        def move() -> int | None:
            due_at = self._store.next_due_at(self._runs.classes, self._clock.now(), deletions=False)
            return None if due_at == END_OF_TIME else self._move_to(due_at)

        return self._alone(move)

    def run_until_blocked(self, address: str) -> Row:
        def move() -> Row:
            for _ in range(_MAX_WAKE_UPS):
                row = self._store.find(address)
                if row is None:
                    raise unknown_instance(address)
                if row.standing.state in FINISHED or row.standing.waiting_for is not None:
                    return row
                if row.standing.due_at == END_OF_TIME:
                    raise RuntimeError(f"{address} sleeps until the end of time")
                self._move_to(row.standing.due_at)
            raise RuntimeError(
                f"{address} woke {_MAX_WAKE_UPS} times without finishing or waiting for an event"
            )

        return self._alone(move)

    def _alone(self, work: Callable[[], T]) -> T:
        if self._runs.current() is not None:
            raise RuntimeError("a workflow or a step cannot move the clock")
        return self._turns.call(_EVERYTHING, partial(self._settled, work), math.inf)

    def _is_stalled(self) -> bool:
        return time.monotonic() - self._run_began > _STALLED_S

    def _settled(self, work: Callable[[], T]) -> T:
        if self._must_search:
            self._run_due(self._clock.now())
        while self._woken and not self._closed:
            self._run(self._woken.popleft())
        return work()

    def _move_to(self, moment: int) -> int:
        self._run_due(moment)
        self._store.record_time(moment)
        self._clock.move_to(moment)
        return moment

    def _run_due(self, until: int) -> None:
        """Run what falls due by ``until``, in order, each at its own time."""
        self._must_search = True
        while not self._closed:
            self._woken.clear()
            firsts = [d for name in self._runs.classes for d in self._store.due(name, until, 1)]
            if not firsts:
                break
            due_at, _, address = min(firsts)
            self._clock.move_to(due_at)
            self._run(address)
        self._must_search = False

    def _run(self, address: str) -> None:
        self._run_began = time.monotonic()
        try:
            due_at = self._turns.call(address, partial(self._runs.run, address), math.inf)
        except BaseException:
            self._must_search = True
            raise
        finally:
            self._run_began = math.inf
        if due_at is not None:
            self.wake(address, due_at)
