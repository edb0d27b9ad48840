"""The host's clock, in whole milliseconds since the Unix epoch."""

from __future__ import annotations

import time
from collections.abc import Callable

NEVER = 2**63 - 1
MANUAL_START = 1_767_225_600_000
"""2026-01-01 00:00 UTC."""


def real_now() -> int:
    return time.time_ns() // 1_000_000


class ManualClock:
    def __init__(self, start: int, record: Callable[[int], None]) -> None:
        self._now = start
        self.record = record
        """Keeps a time, so that a later runner goes on from there."""

    def now(self) -> int:
        return self._now

    def move_to(self, moment: int) -> None:
        self._now = max(self._now, moment)
