"""Doing one piece of work on a thread of its own."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def on_a_thread(work: Callable[[], T]) -> Future[T]:
    """Not a pool's thread: work that is stuck must hold up neither other work nor the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    context = copy_context()
    threading.Thread(target=context.run, args=[run], name="wkflow-task", daemon=True).start()
    return future


def outside_any_loop(work: Callable[[], T]) -> T:
    """Do it where ``asyncio.run`` works: on this thread if possible, so that breakpoints do."""
    asyncio = sys.modules.get("asyncio")
    if asyncio is None or asyncio._get_running_loop() is None:
        return work()
    return on_a_thread(work).result()
