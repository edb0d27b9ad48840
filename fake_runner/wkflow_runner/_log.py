"""The runner's log. Users' text in it cannot act on a terminal."""

from __future__ import annotations

import logging
import traceback

from wkflow._core.text import printable

log = logging.getLogger("wkflow_runner")

_MAX_SHOWN_CHARACTERS = 500


def shown(text: str | bytes) -> str:
    """Users' text as part of one line."""
    ellipsis = "..." if len(text) > _MAX_SHOWN_CHARACTERS else ""
    return printable(text[:_MAX_SHOWN_CHARACTERS]) + ellipsis


def _escape_traceback(record: logging.LogRecord) -> bool:
    # Formatters print `exc_text`, when it is set, in place of their own rendering.
    if record.exc_info:
        lines = "".join(traceback.format_exception(record.exc_info[1])).rstrip().split("\n")
        record.exc_text = "\n".join(map(shown, lines))
    return True


log.addFilter(_escape_traceback)
