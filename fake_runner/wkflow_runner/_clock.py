"""Time, in whole milliseconds since the Unix epoch. It saturates at 2^63-1 (R19)."""

from __future__ import annotations

import time
from datetime import datetime, timedelta, timezone
from typing import TypeAlias

END_OF_TIME = 2**63 - 1
MANUAL_START = 1_767_225_600_000
"""2026-01-01 00:00 UTC."""

Duration: TypeAlias = int | timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MS = timedelta(milliseconds=1)


def real_now() -> int:
    return time.time_ns() // 1_000_000


class ManualClock:
    def __init__(self, start: int) -> None:
        self._now = start

    def now(self) -> int:
        return self._now

    def move_to(self, moment: int) -> None:
        self._now = max(self._now, moment)


def later(moment: int, ms: int) -> int:
    return min(moment + ms, END_OF_TIME)


def duration_ms(name: str, value: object) -> int:
    """Read a duration. Part of a millisecond rounds up, so nothing ends early."""
    ms = -(-value // _MS) if isinstance(value, timedelta) else _whole_ms(name, value, "a timedelta")
    if ms < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return min(ms, END_OF_TIME)


def moment_ms(name: str, value: object) -> int:
    """Read a point in time."""
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{name} must have a time zone")
        ms = -((_EPOCH - value) // _MS)
    else:
        ms = _whole_ms(name, value, "a datetime")
    return max(0, min(ms, END_OF_TIME))


def _whole_ms(name: str, value: object, alternative: str) -> int:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    # 60e3 is surely milliseconds; 1.5 is more likely to be seconds.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise TypeError(f"{name} must be whole milliseconds or {alternative}, not {value!r}")
