"""Idle connections (H8, H10).

httpcore's own pool is rescanned on every request, which makes many tasks slower than one. So a
call takes a single connection that is free from this stack.
"""

from __future__ import annotations

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from wkflow._core import clock

IDLE_S = 4.0
"""Less than the 5 s of common servers, so that it is the client that ends an idle connection."""

C = TypeVar("C")


class Pool(Generic[C]):
    """It has no lock that a ``fork`` could leave held; a deque's pops and appends are atomic."""

    def __init__(self) -> None:
        self._idle: deque[tuple[C, int, float]] = deque()

    def take(self) -> C | None:
        """The connection that was used last, if this process opened it."""
        with contextlib.suppress(IndexError):
            entry = connection, pid, _ = self._idle.pop()
            if pid == os.getpid():
                return connection
            self._idle.appendleft(entry)
        return None

    def put(self, connection: C) -> None:
        self._idle.append((connection, os.getpid(), clock.monotonic()))

    def remove_stale(self) -> Iterator[C]:
        """Give up, for closing, the connections that are long idle or are a parent process's."""
        with contextlib.suppress(IndexError):
            while True:
                _, pid, idle_since = self._idle[0]
                if pid == os.getpid() and clock.monotonic() - idle_since < IDLE_S:
                    return
                yield self._idle.popleft()[0]

    def remove_all(self) -> Iterator[C]:
        with contextlib.suppress(IndexError):
            while True:
                yield self._idle.popleft()[0]
