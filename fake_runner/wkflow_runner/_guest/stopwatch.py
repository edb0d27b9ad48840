"""An estimate of the CPU time that the present event has used.

WASI has no CPU clock. So this is the time that has passed, less the waits for the host. On a busy
machine it runs fast, and a run only yields sooner than it had to.
"""

from __future__ import annotations

from time import monotonic


class _Stopped:
    def __init__(self) -> None:
        self.seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= monotonic()

    def __exit__(self, *exception: object) -> None:
        self.seconds += monotonic()


class Stopwatch:
    def __init__(self) -> None:
        self.stopped = _Stopped()
        """A block in which the host works or waits."""

    def start(self) -> None:
        self.stopped.seconds = monotonic()

    def ms(self) -> float:
        return (monotonic() - self.stopped.seconds) * 1000


stopwatch = Stopwatch()
