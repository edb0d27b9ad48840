"""An estimate of the CPU time that the present event has used.

WASI has no CPU clock. So this is the time that has passed, less the waits for the host. On a busy
machine it runs fast, and a run only yields sooner than it had to.
"""

from __future__ import annotations

from time import monotonic


class Stopwatch:
    _began = _read_at = 0.0

    @property
    def stopped(self) -> Stopwatch:
        """For a ``with`` block in which the host works or waits."""
        return self

    def start(self) -> None:
        self._began = self._read_at = monotonic()

    def ms(self) -> float:
        self._read_at = monotonic()
        return (self._read_at - self._began) * 1000

    def leave_out_wait(self) -> None:
        """Do not count the time since `ms` was last called."""
        self._began += monotonic() - self._read_at

    def __enter__(self) -> None:
        self.ms()

    def __exit__(self, *exception: object) -> None:
        self.leave_out_wait()


stopwatch = Stopwatch()
