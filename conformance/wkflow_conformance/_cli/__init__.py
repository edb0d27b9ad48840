"""The command ``wkflow-conformance``."""

from __future__ import annotations

import signal
import sys
from collections.abc import Sequence

from wkflow._core.command import run_command
from wkflow._core.text import printable

_USAGE_ERROR = 2
_EXTRA = frozenset(
    {"httptools", "hypothesis", "rich", "starlette", "tomli", "trustme", "uvicorn", "uvloop"}
)


def main(argv: Sequence[str] | None = None) -> int:
    # A cancelled CI job then ends its drivers and writes its reports, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run_command(lambda: _run(argv))
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        return _refuse(f'{error.name} is missing: install the extra, pip install ".[conformance]"')
    finally:
        signal.signal(signal.SIGTERM, previous)


def _run(argv: Sequence[str] | None) -> int:
    from wkflow_conformance._cli import arguments, commands
    from wkflow_conformance._files import InputError

    options = arguments.parser().parse_args(argv)
    try:
        status: int = getattr(commands, options.command)(options)
    except InputError as error:
        return _refuse(str(error))
    return status


def _refuse(problem: str) -> int:
    print(f"wkflow-conformance: {printable(problem)}", file=sys.stderr)
    return _USAGE_ERROR
