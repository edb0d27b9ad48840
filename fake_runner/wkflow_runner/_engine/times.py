"""Time, in whole milliseconds since the Unix epoch. It saturates at 2^63-1 (R19)."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import TypeAlias

END_OF_TIME = 2**63 - 1

Duration: TypeAlias = int | timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MS = timedelta(milliseconds=1)
_LAST_DATETIME = (datetime.max.replace(tzinfo=timezone.utc) - _EPOCH) // _MS


def later(moment: int, ms: int) -> int:
    return min(moment + ms, END_OF_TIME)


def duration_ms(name: str, value: object) -> int:
    """Read a duration. Part of a millisecond rounds up, so nothing ends early."""
    if type(value) is int and 0 <= value <= END_OF_TIME:
        return value
    if isinstance(value, timedelta):
        ms = END_OF_TIME if value == timedelta.max else _rounded_up(value)
    else:
        ms = _whole_ms(name, value, "a timedelta")
    if ms < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return min(ms, END_OF_TIME)


def moment_ms(name: str, value: object) -> int:
    """Read a point in time."""
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{name} must have a time zone")
        ms = _rounded_up(value - _EPOCH)
    else:
        ms = _whole_ms(name, value, "a datetime")
    return max(0, min(ms, END_OF_TIME))


def as_datetime(moment: int) -> datetime:
    return _EPOCH + min(moment, _LAST_DATETIME) * _MS


def _rounded_up(span: timedelta) -> int:
    whole, rest = divmod(span, _MS)
    return whole + bool(rest)


def _whole_ms(name: str, value: object, alternative: str) -> int:
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)  # A component's database takes no subclass, such as an IntEnum.
    # 60e3 is surely milliseconds; 1.5 is more likely to be seconds.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise TypeError(f"{name} must be whole milliseconds or {alternative}, not {value!r}")
