"""The real clock: runs happen on workers, and one timer sleeps until the next thing is due."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from wkflow._core.address import Address
from wkflow._core.clock import monotonic
from wkflow_runner._errors import DatabaseError
from wkflow_runner._host.actors import FollowsTheClock
from wkflow_runner._host.alarms import Alarms
from wkflow_runner._host.clock import NEVER, real_now
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._host.turns import GaveUp, Turns
from wkflow_runner._log import escape_for_log, log

T = TypeVar("T")

_BATCH = 256
"""How many due actors of a class are taken from the database at once."""
_BACKLOG_PAUSE_MS = 10
_RETRY_MS = 500
_SHORT_RUN_S = 0.02
"""A call waits for a run this young: most end by then, and its answer has their outcome."""
_STEP_BACK_MS = 1_000
_LONGEST_SLEEP_MS = 60_000
"""The wall clock can jump, and goes on while the machine is suspended."""


class RealScheduler:
    def __init__(self, alarms: Alarms, turns: Turns) -> None:
        self.limit: RunLimit | None = None
        self._alarms = alarms
        self._turns = turns
        self._changed = threading.Condition(threading.Lock())
        self._alarm_at = 0
        self._posted: set[Address] = set()  # Actors with a run in their queue, or in progress.
        self._woken_meanwhile: set[Address] = set()
        self._failing: set[Address] = set()  # Actors whose last run hit a database error.
        self._runs_began: dict[Address, float] = {}  # Of classes that answer during a run.
        self._latest = real_now()
        self._closed = False
        self._timer = threading.Thread(target=self._keep_time, name="wkflow-timer", daemon=True)

    def start(self) -> None:
        self._timer.start()

    def call(self, address: Address, work: Callable[[], T], deadline: float) -> T:
        """Do ``work`` in the actor's turn or, where its class allows that, beside a long run."""
        if not self._is_in_a_long_run(address):
            with suppress(GaveUp):
                return self._turns.call(address, work, deadline, self._when_to_give_up(address))
        return self._turns.call(_beside(address), work, deadline)

    async def acall(
        self, address: Address, work: Callable[[], T], deadline: float, *, is_quick: bool
    ) -> T:
        # A read never waits for the disk to sync, and costs less than the trip to a worker.
        if is_quick and self._turns.take(address):
            try:
                return work()
            finally:
                self._turns.release(address)
        if not self._is_in_a_long_run(address):
            with suppress(GaveUp):
                give_up = self._when_to_give_up(address)
                return await self._turns.acall(address, work, deadline, give_up)
        return await self._turns.acall(_beside(address), work, deadline)

    def after_due_work(self, work: Callable[[], T]) -> T:
        return work()

    def wake(self, address: Address, due_at: int) -> None:
        with self._changed:
            if due_at > (now := real_now()):
                self._set_alarm(0 if now < self._latest - _STEP_BACK_MS else due_at)
                return
            self._latest = max(self._latest, now)
            if self._closed or address in self._posted:
                self._woken_meanwhile.add(address)
                return
            self._posted.add(address)
        # The host's own classes, which no call can reach, run no user's code.
        if self.limit and not address.class_name.startswith("_"):
            run = partial(self._run_within, self.limit, address)
            self.limit.submit(partial(self._turns.post, address, run, is_urgent=False))
        else:
            self._turns.post(address, partial(self._run, address), is_urgent=False)

    def search_again(self) -> None:
        with self._changed:
            self._set_alarm(0)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._timer.is_alive():
            self._timer.join()

    def _is_in_a_long_run(self, address: Address) -> bool:
        return address in self._runs_began and (
            monotonic() - self._runs_began.get(address, math.inf) > _SHORT_RUN_S
        )

    def _when_to_give_up(self, address: Address) -> Callable[[], bool] | None:
        may = self._alarms.answers_during_runs.get(address.class_name)
        return partial(self._is_in_a_long_run, address) if may else None

    def _follow_the_clock(self, now: int) -> None:
        """If it has stepped back, what was due before must not wait for it to get there again."""
        latest, self._latest = self._latest, now
        if now < latest - _STEP_BACK_MS:
            for actors in list(self._alarms.classes.values()):
                if isinstance(actors, FollowsTheClock):
                    for alarm in actors.due(latest, 2**31):
                        actors.make_due(alarm.id, latest)

    def _run_within(self, limit: RunLimit, address: Address) -> None:
        try:
            self._run(address)
        finally:
            limit.release()

    def _run(self, address: Address) -> None:
        if self._closed:
            return
        self._woken_meanwhile.discard(address)
        if self._alarms.answers_during_runs[address.class_name]:
            self._runs_began[address] = monotonic()
        try:
            self._follow_the_clock(real_now())
            due_at = self._alarms.run(address)
        except Exception as error:
            if address not in self._failing and not self._closed:
                unexpected = not isinstance(error, DatabaseError)
                log.error(
                    "%s: %s; retrying", escape_for_log(str(address)), error, exc_info=unexpected
                )
            self._failing.add(address)
            due_at = self._alarms.resting[address] = real_now() + _RETRY_MS
        else:
            self._failing.discard(address)
        self._runs_began.pop(address, None)
        with self._changed:
            self._posted.discard(address)
            # An alarm that is set from outside the actor's turn may be news to the run.
            if address in self._woken_meanwhile and address not in self._alarms.resting:
                due_at = 0
            self._woken_meanwhile.discard(address)
        if due_at is not None:
            self.wake(address, due_at)

    def _set_alarm(self, moment: int) -> None:
        if moment < self._alarm_at:
            self._alarm_at = moment
            self._changed.notify()

    def _keep_time(self) -> None:
        failing = False
        while self._sleep_until_alarm():
            try:
                next_look_at = self._post_due()
                failing = False
            except DatabaseError as error:
                if not failing:
                    log.error("%s; retrying", error)
                failing = True
                next_look_at = real_now() + _RETRY_MS
            with self._changed:
                self._set_alarm(next_look_at)

    def _sleep_until_alarm(self) -> bool:
        with self._changed:
            while not self._closed and (left := self._alarm_at - real_now()) > 0:
                self._changed.wait(min(left, _LONGEST_SLEEP_MS) / 1000)
            self._alarm_at = NEVER
            return not self._closed

    def _post_due(self) -> int:
        """Post some of what is due, so that a backlog stays on disk. Say when to look again."""
        now = real_now()
        self._follow_the_clock(now)
        resting = sum(moment > now for moment in self._alarms.resting.copy().values())
        backlog = self._turns.pool.backlog + (self.limit.waiting if self.limit else 0)
        if backlog >= _BATCH or (self._failing and resting >= _BATCH):
            return now + _BACKLOG_PAUSE_MS
        next_look_at = self._alarms.next_due_at(now, deletions=True)
        for class_name in list(self._alarms.classes):
            limit = len(self._posted) + _BATCH
            due = self._alarms.due(class_name, now, limit)
            for due_at, _, address in due:
                self.wake(address, due_at)
            if len(due) == limit:
                next_look_at = min(next_look_at, now + _BACKLOG_PAUSE_MS)
        return next_look_at


def _beside(address: Address) -> Address:
    """The turn of the calls that do not wait for the actor's run."""
    return Address(f"beside {address.class_name}", address.id)
