"""One call or run at a time for each actor, in the order of arrival (R18).

An actor has a queue here only while something holds its turn.
"""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from wkflow._core.address import Address
from wkflow._core.call import CallError
from wkflow._core.clock import monotonic
from wkflow_runner._host.pool import Pool

T = TypeVar("T")

_FIRST_RECONSIDERED_S = 0.01
_RECONSIDERED_EVERY_S = 0.05
_CLOSING_POLL_S = 0.002


class GaveUp(Exception):
    """The caller left the queue, and its work was not done."""


def closed_error() -> CallError:
    return CallError("failed", "the runner is closed", transient=False)


class Turns:
    def __init__(self) -> None:
        self.pool = Pool()
        self._lock = threading.Lock()
        # A turn that nothing waits for has no queue yet.
        self._queues: dict[Address, OrderedDict[Future[Any], Callable[[], Any]] | None] = {}

    def take(self, key: Address) -> bool:
        """Take the turn if it is free. The taker must `release` it."""
        with self._lock:
            if key in self._queues:
                return False
            self._queues[key] = None
            return True

    def release(self, key: Address) -> None:
        with self._lock:
            if not self._queues[key]:
                del self._queues[key]
                return
        self.pool.submit(key, partial(self._serve, key), is_urgent=True)

    def post(self, key: Address, work: Callable[[], T], *, is_urgent: bool = True) -> Future[T]:
        """Have a worker do ``work`` when its turn comes.

        Urgent work, and what the same actor has to do first, goes ahead of other actors' backlog.
        """
        future: Future[T] = Future()
        with self._lock:
            was_free = key not in self._queues
            queue = self._queues[key] = self._queues.get(key) or OrderedDict()
            queue[future] = work
            if was_free:
                self.pool.submit(key, partial(self._serve, key), is_urgent)
            elif is_urgent:
                self.pool.hurry(key)
        return future

    def call(
        self,
        key: Address,
        work: Callable[[], T],
        deadline: float,
        give_up: Callable[[], bool] | None = None,
    ) -> T:
        """Do ``work`` in its turn: on this thread, if the turn is free.

        Work that is still queued at the deadline, or when ``give_up`` says so, is never done.
        """
        if self.take(key):
            try:
                return work()
            finally:
                self.release(key)
        future = self.post(key, work)
        waits = self._waits(key, future, deadline, give_up)
        try:
            with self.pool.may_block:
                while not future.done():
                    wait([future], next(waits))
        finally:
            self._withdraw(key, future)
        return future.result()

    async def acall(
        self,
        key: Address,
        work: Callable[[], T],
        deadline: float,
        give_up: Callable[[], bool] | None = None,
    ) -> T:
        """`call` for a coroutine. The work is always a worker's."""
        import asyncio  # Slow to import, and blocking programs do not need it.

        future = self.post(key, work)
        waits = self._waits(key, future, deadline, give_up)
        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The caller has left, and its loop is closed.
                loop.call_soon_threadsafe(woken.set)

        future.add_done_callback(wake)
        try:
            while not future.done():
                timer = loop.call_later(next(waits), woken.set)
                try:
                    await woken.wait()
                finally:
                    timer.cancel()
                woken.clear()
        finally:
            self._withdraw(key, future)
        return future.result()

    def close(self, grace_s: float) -> None:
        """Wait a while for the work in hand, then fail whatever is still queued."""
        deadline = monotonic() + grace_s
        while self._queues and monotonic() < deadline:
            time.sleep(_CLOSING_POLL_S)
        with self._lock:
            queues = [queue for queue in self._queues.values() if queue]
            abandoned = [future for queue in queues for future in queue]
            for queue in queues:
                queue.clear()
        for future in abandoned:
            if future.set_running_or_notify_cancel():
                future.set_exception(closed_error())
        self.pool.close()

    def _waits(
        self, key: Address, future: Future[T], deadline: float, give_up: Callable[[], bool] | None
    ) -> Iterator[float]:
        """How long to wait each time. It raises when the caller must stop waiting."""
        longest = _FIRST_RECONSIDERED_S if give_up else 3_600
        while True:
            yield min(max(deadline - monotonic(), 0), longest)
            if give_up and give_up() and self._withdraw(key, future):
                raise GaveUp
            if monotonic() >= deadline:
                raise CallError("timeout")
            longest = max(longest, min(longest * 1.5, _RECONSIDERED_EVERY_S))

    def _withdraw(self, key: Address, future: Future[T]) -> bool:
        with self._lock:
            queue = self._queues.get(key)
            return queue is not None and queue.pop(future, None) is not None

    def _serve(self, key: Address) -> None:
        while True:
            with self._lock:
                if not (queue := self._queues[key]):
                    del self._queues[key]
                    return
                future, work = queue.popitem(last=False)
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
