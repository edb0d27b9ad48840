"""What a served runner writes to standard error: its own lines, and those of the users' code."""

from __future__ import annotations

import logging
import sys

from wkflow._core.text import printable
from wkflow_runner._host.alarms import running_actor
from wkflow_runner._log import escape_for_log, log

_TIME = "%H:%M:%S"


def show_runners_lines(quiet: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", _TIME))
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False


def show_users_lines(quiet: bool) -> None:
    """Call it once the code is loaded, or a ``logging.basicConfig`` in it would do nothing."""
    root = logging.getLogger()
    for theirs in root.handlers.copy():
        if getattr(theirs, "stream", None) in (sys.stderr, sys.stdout):
            root.removeHandler(theirs)  # Each line would show twice.
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_UnderItsInstance())
    if quiet:
        handler.setLevel(logging.WARNING)
    else:
        root.setLevel(min(root.level, logging.INFO))
    root.addHandler(handler)

    # These two work for the runner, and would log every request and every saved file.
    logging.getLogger("uvicorn.access").propagate = False
    logging.getLogger("watchfiles").setLevel(logging.WARNING)


class _UnderItsInstance(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        address = running_actor()
        under = "" if address is None else f" {escape_for_log(str(address))}"
        lines = f"{record.levelname} {record.name}: {super().format(record)}".split("\n")
        # The margin keeps a newline in a message from passing for a line of the log.
        return f"{self.formatTime(record, _TIME)}{under} | " + "\n  | ".join(map(printable, lines))
