"""The command ``wkflow-conformance``."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Sequence

from wkflow._text import printable

_USAGE_ERROR = 2
_INTERRUPTED = 130
_EXTRA = frozenset(
    {"httptools", "hypothesis", "rich", "starlette", "tomli", "trustme", "uvicorn", "uvloop"}
)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        from wkflow_conformance._cli import arguments, commands
        from wkflow_conformance._tables import InputError
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        return _refuse(f"{error.name} is missing: install wkflow with its extra `conformance`")

    options = arguments.parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # A cancelled CI job then ends its drivers and writes its reports, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = getattr(commands, options.command)(options)
    except InputError as error:
        return _refuse(str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return status


def _refuse(problem: str) -> int:
    print(f"wkflow-conformance: {printable(problem)}", file=sys.stderr)
    return _USAGE_ERROR
