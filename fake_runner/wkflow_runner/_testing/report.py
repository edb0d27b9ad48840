"""What a test run tells about a runner at its end: what went wrong, and the histories."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from wkflow_runner._errors import DatabaseError
from wkflow_runner._runner.runner import Runner
from wkflow_runner._testing.kit import Kit

_MAX_SHOWN_HISTORIES = 20
_MAX_SHOWN_LINES = 100


def findings(runner: Runner) -> list[str]:
    """As things stand: no workflow code may run for the sake of a report."""
    kit = runner.core.plugin
    if not isinstance(kit, Kit):
        return []
    return [
        *(f"strict mode: {violation}" for violation in kit.violations),
        *(f"a mock never matched: {m.description}" for m in kit.mocks.all() if not m._matched),
    ]


def histories(runner: Runner) -> Iterator[str]:
    try:
        histories = runner.core.catalog.histories()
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
