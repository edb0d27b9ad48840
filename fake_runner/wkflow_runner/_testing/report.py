"""What a test run tells about a runner at its end: what went wrong, and the histories."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from wkflow_runner._errors import DatabaseError
from wkflow_runner._testing.runner import LocalRunner

_MAX_SHOWN_HISTORIES = 20
_MAX_SHOWN_LINES = 100


def findings(runner: LocalRunner) -> list[str]:
    """As things stand: no workflow code may run for the sake of a report."""
    return [
        *(f"strict mode: {violation}" for violation in runner._violations),
        *(f"a mock never matched: {m.description}" for m in runner.mocks.all() if not m._matched),
    ]


def histories(runner: LocalRunner) -> Iterator[str]:
    try:
        histories = runner._catalog.histories()
        for history in islice(histories, _MAX_SHOWN_HISTORIES):
            lines = history.describe().split("\n")
            if len(lines) > _MAX_SHOWN_LINES:
                half = _MAX_SHOWN_LINES // 2
                lines[half:-half] = [f"  ... {len(lines) - 2 * half} more lines"]
            yield "\n".join(lines)
        if next(histories, None) is not None:
            yield f"Only the first {_MAX_SHOWN_HISTORIES} instances are shown."
    except DatabaseError as error:
        yield str(error)
