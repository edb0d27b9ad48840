"""An asyncio event loop for a component, which has no sockets and no threads.

It waits on WASI's pollables where the usual loop waits on file descriptors.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import Iterable, Iterator

from wit_world.imports import monotonic_clock, poll

from wkflow_runner._guest.stopwatch import stopwatch


class Loop(asyncio.BaseEventLoop):
    """The private names are what `BaseEventLoop` asks of a subclass, in the guest's one Python."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._waiters: dict[asyncio.Future[None], poll.Pollable] = {}
        self.requests = asyncio.Semaphore(16)
        """Held by each HTTP request in flight, because the host refuses a seventeenth."""

    async def until_ready(self, pollable: poll.Pollable) -> None:
        waiter = self.create_future()
        self._waiters[waiter] = pollable
        try:
            await waiter
        finally:
            del self._waiters[waiter]

    def select(self, timeout: float | None) -> list[asyncio.Future[None]]:
        waiters = [waiter for waiter in self._waiters if not waiter.done()]
        if timeout == 0:
            return [waiter for waiter in waiters if self._waiters[waiter].ready()]
        if timeout is None and not waiters:
            raise RuntimeError("every task is waiting, and nothing is left that could wake one")
        ready = wait([self._waiters[waiter] for waiter in waiters], timeout)
        return [waiters[index] for index in ready]

    def _process_events(self, ready: Iterable[asyncio.Future[None]]) -> None:
        for waiter in ready:
            waiter.set_result(None)

    def _write_to_self(self) -> None:
        """There is no other thread that could need to wake the loop."""


def wait(pollables: list[poll.Pollable], timeout: float | None) -> list[int]:
    """Block until some are ready, and give their indexes: none after ``timeout`` seconds."""
    with stopwatch.stopped, contextlib.ExitStack() as stack:
        timers = []
        if timeout is not None:
            nanoseconds = math.ceil(min(max(timeout, 0), 86_400) * 1e9)
            timers.append(stack.enter_context(monotonic_clock.subscribe_duration(nanoseconds)))
        return [index for index in poll.poll([*pollables, *timers]) if index < len(pollables)]


@contextlib.contextmanager
def outside_any_loop() -> Iterator[None]:
    """Set the running loop aside, so that `asyncio.run` works. The fake has a thread for that."""
    loop = asyncio._get_running_loop()
    task = loop and asyncio.current_task()
    if loop and task:
        asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if loop and task:
            asyncio._enter_task(loop, task)


def install() -> None:
    """Make `asyncio.run` use this loop."""
    asyncio.new_event_loop = asyncio.events.new_event_loop = Loop
