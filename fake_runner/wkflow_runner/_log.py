"""The runner's log. Users' text in it cannot act on a terminal."""

from __future__ import annotations

import logging
import traceback
from types import FrameType
from typing import Protocol

from wkflow._core.text import format_time, is_never, printable

log = logging.getLogger("wkflow_runner")

_MAX_SHOWN_CHARACTERS = 500


class Describable(Protocol):
    @property
    def state(self) -> str: ...
    @property
    def wake_at(self) -> int | None: ...
    @property
    def waiting_for(self) -> str | None: ...
    @property
    def waiting_for_children(self) -> bool: ...


def escape_for_log(text: str | bytes) -> str:
    """Users' text as part of one line."""
    ellipsis = "..." if len(text) > _MAX_SHOWN_CHARACTERS else ""
    return printable(text[:_MAX_SHOWN_CHARACTERS]) + ellipsis


def describe_state(standing: Describable) -> str:
    if standing.state != "waiting":
        return standing.state
    words = ["waiting"]
    if standing.waiting_for is not None:
        words += ["for", describe_names(standing.waiting_for)]
    elif standing.waiting_for_children:
        words.append("for a child")
    if standing.wake_at is not None:
        words.append(until(standing.wake_at))
    return " ".join(words)


def describe_names(names: str) -> str:
    return " or ".join(f'"{name}"' for name in map(escape_for_log, names[:2_000].split("\n")))


def until(moment: int) -> str:
    return "with no timeout" if is_never(moment) else f"until {format_time(moment)}"


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("wkflow_runner._")


def _escape_traceback(record: logging.LogRecord) -> bool:
    # Formatters print `exc_text`, when it is set, in place of their own rendering.
    if record.exc_info:
        kind, error, frames = record.exc_info
        # The runner's own frames that led to the user's code are of interest only if it failed.
        while record.levelno < logging.ERROR and frames and _is_ours(frames.tb_frame):
            frames = frames.tb_next
        lines = "".join(traceback.format_exception(kind, error, frames)).rstrip().split("\n")
        # The margin keeps a newline in an exception's text from passing for a line of the log.
        record.exc_text = "\n".join(f"  | {escape_for_log(line)}" for line in lines)
    return True


log.addFilter(_escape_traceback)
