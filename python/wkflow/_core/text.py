"""Showing users' text and times on a terminal."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_YEAR_10000_MS = 253_402_300_800_000


def printable(text: str | bytes) -> str:
    """Escape what a terminal would act on or hide, and bytes that are not UTF-8."""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "backslashreplace")
    if text.isprintable():
        return text
    escapes = {ord(char): ascii(char)[1:-1] for char in set(text) if not char.isprintable()}
    return text.translate(escapes)


def is_never(ms: int) -> bool:
    """Whether a deadline is too far off to be a date, as that of a wait with no timeout is."""
    return ms >= _YEAR_10000_MS


def format_time(ms: int) -> str:
    """A time in ms since the Unix epoch, as a date in UTC."""
    try:
        moment = _EPOCH + timedelta(milliseconds=ms)
    except OverflowError:
        return f"after the year 9999 ({ms} ms)"
    return f"{moment:%Y-%m-%d %H:%M:%S}.{ms % 1000:03} UTC"
