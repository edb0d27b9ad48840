"""Worker threads. There are more of them while steps block, and none while there is no work.

`ThreadPoolExecutor` would not do: its size is fixed, and a job that never returns keeps the
interpreter from exiting.
"""

from __future__ import annotations

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable

_USUAL_WORKERS = 16
_MAX_WORKERS = 4_096
_TICK_S = 0.01
_STUCK_TICKS = 200
"""With no job begun for this long, the workers are stuck in code that is no step's."""
_IDLE_S = 10.0

Job = Callable[[], None]


class Blocking:
    """A context manager around code that may block. It notes in which tick each thread entered."""

    def __init__(self) -> None:
        self.tick = 0
        self._entered: dict[int, int] = {}

    def __enter__(self) -> None:
        self._entered[threading.get_ident()] = self.tick

    def __exit__(self, *exc_info: object) -> None:
        self._entered.pop(threading.get_ident(), None)

    def count(self) -> int:
        """How many threads have been inside for all of the last tick."""
        return sum(entered < self.tick - 1 for entered in self._entered.copy().values())


class Pool:
    def __init__(self) -> None:
        self.may_block = Blocking()
        self._changed = threading.Condition(threading.Lock())
        self._urgent: deque[Job] = deque()
        self._backlog: OrderedDict[Hashable, Job] = OrderedDict()
        self._workers = 0
        self._idle = 0
        self._begun = 0
        self._watching = False
        self._closed = False

    @property
    def backlog(self) -> int:
        return len(self._backlog)

    def submit(self, key: Hashable, job: Job, is_urgent: bool) -> None:
        """Have a job done soon. It must not raise, and only one job at a time has the key."""
        with self._changed:
            if is_urgent:
                self._urgent.append(job)
            else:
                self._backlog[key] = job
            if self._idle >= self._waiting():
                self._changed.notify()
            elif self._workers < _USUAL_WORKERS:
                self._hire()
            elif not self._watching:
                self._watching = _start(self._watch)

    def hurry(self, key: Hashable) -> None:
        """Put a job ahead of the backlog, if it is still waiting."""
        with self._changed:
            if job := self._backlog.pop(key, None):
                self._urgent.append(job)

    def close(self) -> None:
        """Let each worker go as soon as it finds no job."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _waiting(self) -> int:
        return len(self._urgent) + len(self._backlog)

    def _hire(self) -> None:
        self._workers += _start(self._work)

    def _work(self) -> None:
        while self._do_one():
            pass

    def _do_one(self) -> bool:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._waiting() or self._closed, _IDLE_S)
            self._idle -= 1
            if not self._waiting():
                self._workers -= 1
                return False
            self._begun += 1
            job = self._urgent.popleft() if self._urgent else self._backlog.popitem(last=False)[1]
        job()
        return True

    def _watch(self) -> None:
        """While jobs wait, make up for the workers that are blocked, and half as many again."""
        still_ticks = 0
        while True:
            begun = self._begun
            time.sleep(_TICK_S)
            with self._changed:
                if not self._waiting():
                    self._watching = False
                    return
                self.may_block.tick += 1
                still_ticks = still_ticks + 1 if self._begun == begun else 0
                blocked = self._workers if still_ticks >= _STUCK_TICKS else self.may_block.count()
                wanted = min(_USUAL_WORKERS + blocked * 3 // 2, _MAX_WORKERS)
                for _ in range(min(self._waiting(), wanted - self._workers)):
                    self._hire()


def _start(target: Callable[[], None]) -> bool:
    try:
        threading.Thread(target=target, name="wkflow-worker", daemon=True).start()
    except RuntimeError:  # The system has no thread to spare; the job waits for one that exists.
        return False
    return True
