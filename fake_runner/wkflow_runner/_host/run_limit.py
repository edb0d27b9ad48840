"""A bound on the runs that are under way at once."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable


class RunLimit:
    """A run that waits for room holds neither a thread nor its actor's turn."""

    def __init__(self, most: int) -> None:
        self.active = 0
        self._most = most
        self._queue: deque[Callable[[], object]] = deque()
        self._changed = threading.Condition(threading.Lock())

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def submit(self, begin: Callable[[], object]) -> None:
        """Call ``begin``, which must not block, once there is room. The run ends with `release`."""
        with self._changed:
            if self.active >= self._most:
                self._queue.append(begin)
                return
            self.active += 1
        begin()

    def release(self) -> None:
        with self._changed:
            if not self._queue:
                self.active -= 1
                self._changed.notify_all()
                return
            begin = self._queue.popleft()
        begin()

    def drain(self, timeout_s: float) -> int:
        """Forget the runs that wait, and wait for the others. Gives how many have not ended."""
        with self._changed:
            self._queue.clear()
            self._changed.wait_for(lambda: not self.active, min(timeout_s, threading.TIMEOUT_MAX))
            return self.active
