"""What a served runner writes to standard error: its own lines, and those of the users' code."""

from __future__ import annotations

import argparse
import json
import logging
import sys
import threading
from datetime import datetime, timezone

from wkflow._core.text import printable
from wkflow_runner._host.alarms import running_actor
from wkflow_runner._log import escape_for_log, log

_TIME = "%H:%M:%S"


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--quiet", action="store_true", help="log failures only")
    add("--log-format", choices=("text", "json"), default="text", help="json: an object a line")


def show_runners_lines(args: argparse.Namespace) -> None:
    plain = logging.Formatter("%(asctime)s %(message)s", _TIME)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_AsJson() if args.log_format == "json" else plain)
    log.addHandler(handler)
    log.setLevel(logging.WARNING if args.quiet else logging.INFO)
    log.propagate = False


def show_users_lines(args: argparse.Namespace) -> None:
    """Call it once the code is loaded, or a ``logging.basicConfig`` in it would do nothing."""
    root = logging.getLogger()
    for theirs in root.handlers.copy():
        if getattr(theirs, "stream", None) in (sys.stderr, sys.stdout):
            root.removeHandler(theirs)  # Each line would show twice.
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_AsJson() if args.log_format == "json" else _UnderItsInstance())
    if args.log_format == "json":  # Python would print these as plain text.
        logging.captureWarnings(True)
        if threading.excepthook is threading.__excepthook__:
            threading.excepthook = _log_a_threads_end
    if args.quiet:
        handler.setLevel(logging.WARNING)
    else:
        root.setLevel(min(root.level, logging.INFO))
    root.addHandler(handler)

    logging.getLogger("uvicorn.access").propagate = False  # It would log every request.


def _log_a_threads_end(ended: threading.ExceptHookArgs) -> None:
    if ended.exc_type is not SystemExit:
        logging.getLogger("threading").error("a thread raised", exc_info=ended.exc_value)


class _AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, timezone.utc)
        line = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if address := running_actor():
            line["instance"] = str(address)
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


class _UnderItsInstance(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        address = running_actor()
        under = "" if address is None else f" {escape_for_log(str(address))}"
        lines = f"{record.levelname} {record.name}: {super().format(record)}".split("\n")
        # The margin keeps a newline in a message from passing for a line of the log.
        return f"{self.formatTime(record, _TIME)}{under} | " + "\n  | ".join(map(printable, lines))
