"""What JSON and ISO 8601 would lose by themselves: a number's digits, and a time's zone."""

from __future__ import annotations

import re
from contextvars import ContextVar
from datetime import datetime
from decimal import Decimal

from wkflow._core.codec.compare import zone_of

ZONED = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+))\[([\w/+-]+)\]")
"""A time as RFC 9557 writes it: ``2031-03-29T09:00:00+01:00[Europe/Berlin]``."""

spellings: ContextVar[dict[int, tuple[float, str]]] = ContextVar("wkflow_spellings")
"""By their ids, the floats being read that the JSON spelled otherwise than Python would."""


def read_float(digits: str) -> float:
    number = float(digits)
    if repr(number) != digits:
        spellings.get()[id(number)] = number, digits  # Holding the float keeps its id taken.
    return number


def read_decimal(value: str | float) -> Decimal:
    try:
        return Decimal(spellings.get().get(id(value), (value, str(value)))[1])
    except ArithmeticError:
        raise ValueError("expected a decimal number") from None


def write_datetime(moment: datetime) -> str:
    zone = zone_of(moment)
    return datetime.isoformat(moment) + (f"[{zone}]" if isinstance(zone, str) else "")


def read_datetime(text: str) -> datetime:
    zoned = ZONED.fullmatch(text)
    # Python 3.10 does not read the Z that other languages write.
    moment = datetime.fromisoformat((zoned[1] if zoned else text).replace("Z", "+00:00"))
    if not zoned:
        return moment
    from zoneinfo import ZoneInfo

    try:
        zone = ZoneInfo(zoned[2])
    except (LookupError, OSError):
        raise ValueError(f"there is no time zone {zoned[2]}") from None
    # Converting would move a time that the clocks skip.
    for fold in (0, 1):
        if (same := moment.replace(tzinfo=zone, fold=fold)).utcoffset() == moment.utcoffset():
            return same
    return moment.astimezone(zone)
