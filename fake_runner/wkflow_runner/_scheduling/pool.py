"""Worker threads. There are more of them while jobs are stuck, and none while there is no work.

`ThreadPoolExecutor` would not do: its size is fixed, and a job that never returns keeps the
interpreter from exiting.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable

_USUAL_WORKERS = 16
_MAX_WORKERS = 4_096
_STUCK_S = 0.01
_IDLE_S = 10.0


class Pool:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._jobs: deque[Callable[[], None]] = deque()
        self._workers = 0
        self._idle = 0
        self._begun = 0
        self._watching = False
        self._closed = False

    @property
    def backlog(self) -> int:
        return len(self._jobs)

    def submit(self, job: Callable[[], None]) -> None:
        """Have a job done soon. It must not raise."""
        with self._changed:
            self._jobs.append(job)
            if self._idle >= len(self._jobs):
                self._changed.notify()
            elif self._workers < _USUAL_WORKERS:
                self._hire()
            elif not self._watching:
                self._watching = _start(self._watch)

    def close(self) -> None:
        """Let each worker go as soon as it finds no job."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _hire(self) -> None:
        self._workers += _start(self._work)

    def _work(self) -> None:
        while self._do_one():
            pass

    def _do_one(self) -> bool:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._jobs or self._closed, _IDLE_S)
            self._idle -= 1
            if not self._jobs:
                self._workers -= 1
                return False
            self._begun += 1
            job = self._jobs.popleft()
        job()
        return True

    def _watch(self) -> None:
        """While jobs wait, add workers whenever none has come free for a moment."""
        while True:
            begun = self._begun
            time.sleep(_STUCK_S)
            with self._changed:
                if not self._jobs:
                    self._watching = False
                    return
                if self._begun == begun:
                    room = _MAX_WORKERS - self._workers
                    for _ in range(min(len(self._jobs), self._workers // 2 + 1, room)):
                        self._hire()


def _start(target: Callable[[], None]) -> bool:
    try:
        threading.Thread(target=target, name="wkflow-worker", daemon=True).start()
    except RuntimeError:  # The system has no thread to spare; the job waits for one that exists.
        return False
    return True
