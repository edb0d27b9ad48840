"""asyncio's timers, made to fire also while a test has frozen the event loop's clock."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager

import anyio

from wkflow._core import clock


def move_on_after(seconds: float) -> AbstractContextManager[object]:
    """Leave the block, with no error, once it has taken ``seconds``."""
    return _timed_by_a_thread(seconds) if clock.is_replaced() else anyio.move_on_after(seconds)


async def sleep(seconds: float) -> None:
    if clock.is_replaced():
        with _timed_by_a_thread(seconds):
            await asyncio.Event().wait()
    else:
        await asyncio.sleep(seconds)


@contextlib.contextmanager
def _timed_by_a_thread(seconds: float) -> Iterator[None]:
    on_loop = asyncio.get_running_loop().call_soon_threadsafe
    with anyio.CancelScope() as scope:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), on_loop, [scope.cancel])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
