"""One call or run at a time for each instance, in the order of arrival (R18).

An instance has a queue here only while something holds its turn.
"""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from wkflow import CallError
from wkflow_runner._scheduling.pool import Pool

T = TypeVar("T")

_RECONSIDER_S = 0.05
_CLOSING_POLL_S = 0.002


class GaveUp(Exception):
    """The caller left the queue, and its work was not done."""


def closed_error() -> CallError:
    return CallError("failed", "the runner is closed", transient=False)


class Turns:
    def __init__(self) -> None:
        self._pool = Pool()
        self._lock = threading.Lock()
        self._queues: dict[str, OrderedDict[Future[Any], Callable[[], Any]]] = {}

    @property
    def backlog(self) -> int:
        """How many instances wait for a worker."""
        return self._pool.backlog

    def take(self, key: str) -> bool:
        """Take the turn if it is free. The taker must `release` it."""
        with self._lock:
            if key in self._queues:
                return False
            self._queues[key] = OrderedDict()
            return True

    def release(self, key: str) -> None:
        with self._lock:
            if not self._queues[key]:
                del self._queues[key]
                return
        self._pool.submit(partial(self._serve, key))

    def post(self, key: str, work: Callable[[], T]) -> Future[T]:
        """Have a worker do ``work`` when its turn comes."""
        future: Future[T] = Future()
        with self._lock:
            was_free = key not in self._queues
            self._queues.setdefault(key, OrderedDict())[future] = work
        if was_free:
            self._pool.submit(partial(self._serve, key))
        return future

    def call(
        self,
        key: str,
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
            while not future.done():
                wait([future], next(waits))
        finally:
            self._withdraw(key, future)
        return future.result()

    async def acall(
        self,
        key: str,
        work: Callable[[], T],
        deadline: float,
        give_up: Callable[[], bool] | None = None,
    ) -> T:
        """`call` for a coroutine. The work is always a worker's."""
        import asyncio  # Slow to import, and blocking programs do not need it.

        future = self.post(key, work)
        waits = self._waits(key, future, deadline, give_up)
        mirror = asyncio.wrap_future(future)
        try:
            while not mirror.done():
                await asyncio.wait([mirror], timeout=next(waits))
        finally:
            self._withdraw(key, future)
            mirror.cancel()
        return mirror.result()

    def close(self, grace_s: float) -> None:
        """Wait a while for the work in hand, then fail whatever is still queued."""
        deadline = time.monotonic() + grace_s
        while self._queues and time.monotonic() < deadline:
            time.sleep(_CLOSING_POLL_S)
        with self._lock:
            abandoned = [future for queue in self._queues.values() for future in queue]
            for queue in self._queues.values():
                queue.clear()
        for future in abandoned:
            if future.set_running_or_notify_cancel():
                future.set_exception(closed_error())
        self._pool.close()

    def _waits(
        self, key: str, future: Future[T], deadline: float, give_up: Callable[[], bool] | None
    ) -> Iterator[float]:
        """How long to wait each time. It raises when the caller must stop waiting."""
        longest = _RECONSIDER_S if give_up else 3_600
        while True:
            yield min(max(deadline - time.monotonic(), 0), longest)
            if give_up and give_up() and self._withdraw(key, future):
                raise GaveUp
            if time.monotonic() >= deadline:
                raise CallError("timeout")

    def _withdraw(self, key: str, future: Future[T]) -> bool:
        with self._lock:
            queue = self._queues.get(key)
            return queue is not None and queue.pop(future, None) is not None

    def _serve(self, key: str) -> None:
        while True:
            with self._lock:
                if not self._queues[key]:
                    del self._queues[key]
                    return
                future, work = self._queues[key].popitem(last=False)
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
