"""Judging code against a record, without running a step or writing anything."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

import attrs

from wkflow_runner._engine.errors import exception_text, truncate_utf8
from wkflow_runner._engine.play import Code, replay
from wkflow_runner._engine.records import Ending, Position
from wkflow_runner._engine.seams import Record
from wkflow_runner._engine.steps import failure_text
from wkflow_runner._engine.values import quoted
from wkflow_runner._engine.workflow import WorkflowFunction, as_workflow
from wkflow_runner._history.history import History
from wkflow_runner._log import escape_for_log

Problem = Literal["renamed", "reordered", "kind", "ends-early", "outcome", "raises"]

# A failure with one of these messages is the runner's doing, and no outcome of the old code.
_RUNNER_FAILURES = (
    "the workflow's runs ended ",
    "the code changed the order ",
    "the code ends before ",
    "strict mode: ",
    "wf was used from ",
)
_EXCERPT_BYTES = 100


@attrs.frozen
class Verdict:
    """Whether code can take over an instance, and if not, the first place where it differs."""

    problem: Problem | None = None
    position: int | None = None
    message: str = "safe"

    @property
    def safe(self) -> bool:
        return self.problem is None

    def __bool__(self) -> bool:
        return self.safe

    def __str__(self) -> str:
        return escape_for_log(self.message if self.safe else f"{self.problem}: {self.message}")


def check_replay(workflow: WorkflowFunction, history: History) -> Verdict:
    """Run code over a history and say whether the two agree. No step runs; nothing is written."""
    workflow = as_workflow(workflow)
    if not isinstance(history, History):
        raise TypeError(f"history must be one History, not {type(history).__name__}")
    instance = history.instance
    error = history.error if instance.state == "failed" else None
    return judge(workflow, history, history.output, error, instance.last_crash)[0]


def judge(
    workflow: Code,
    record: Record,
    output: bytes | None,
    error: str | None,
    last_crash: str | None = None,
) -> tuple[Verdict, Ending]:
    """Replay a record that ended with ``output`` or ``error``, or with neither."""
    ending, cursor = replay(workflow, record)
    positions, reached = record.positions[: cursor.end], cursor.next
    if isinstance(ending.exception, KeyboardInterrupt):
        raise ending.exception
    if ending.found is not None:
        return _divergence(positions, reached - 1, ending), ending
    if ending.how == "faulty":
        if ending.error == error:
            return Verdict(message="safe: it is at fault as it was before"), ending
        return Verdict("raises", reached, ending.error or ""), ending
    if ending.exception is not None:
        exception = exception_text(ending.exception)
        if reached == len(positions) and exception == last_crash:
            return Verdict(message="safe: it raises as it did before"), ending
        message = f"the code raises before position {reached}: {exception}"
        return Verdict("raises", reached, message), ending
    if ending.how != "paused" and reached < len(positions):
        end = "restarts" if ending.how == "restarted" else _outcome(ending.output, ending.error)
        message = (
            f"the code ends before position {reached}, which was {_named(positions[reached])}: "
            f"it {end}"
        )
        return Verdict("ends-early", reached, message), ending
    if output is None and (error is None or error.startswith(_RUNNER_FAILURES)):
        return Verdict(), ending
    if ending.how in ("paused", "restarted", "cancelled"):
        return Verdict(message="safe: the code now goes on past the end of the record"), ending
    for same in _equivalent_errors(ending.error, positions):
        # What follows a semicolon tells of the undos.
        if error is not None and f"{_singular(error)}; ".startswith(f"{_singular(same or '')}; "):
            error = ending.error
    if (ending.output, ending.error) != (output, error):
        start = _excerpt_start(output, ending.output)
        was, now = _outcome(output, error, start), _outcome(ending.output, ending.error, start)
        return Verdict("outcome", None, f"the record {was}, but the code {now}"), ending
    return Verdict(), ending


def _singular(error: str) -> str:
    return error.replace(" failed after 1 attempts: ", " failed after 1 attempt: ")


def _equivalent_errors(error: str | None, positions: Sequence[Position]) -> list[str | None]:
    """A replay tells of a map's first failed item, which may have failed only when it was repeated
    before the undos. The instance had then failed with the error of another.
    """
    items = list(takewhile(lambda position: position.kind == "item", reversed(positions)))[::-1]
    errors = [
        item.error if item.state == "fatal" else truncate_utf8(failure_text(item, number))
        for number, item in enumerate(items)
        if item.state in ("failed", "fatal")
    ]
    return errors if error in errors else [error]


def _divergence(positions: Sequence[Position], index: int, ending: Ending) -> Verdict:
    assert ending.found is not None
    recorded, (kind, name) = positions[index], ending.found
    if (recorded.kind, recorded.name) == (kind, name):  # Such as a map of another length.
        return Verdict("kind", index, (ending.error or "").partition(": ")[2])
    message = f"position {index} was {_named(recorded)}, now {kind} {quoted(name)}"
    for other in range(index + 1, len(positions)):
        if (positions[other].kind, positions[other].name) == (kind, name):
            return Verdict("reordered", index, f"{message}, which was position {other}")
    return Verdict("renamed" if recorded.kind == kind else "kind", index, message)


def _named(position: Position) -> str:
    return f"{position.kind} {quoted(position.name)}"


def _excerpt_start(one: bytes | None, other: bytes | None) -> int:
    """Where excerpts of two outputs must begin to show their first difference."""
    pairs = zip(one or b"", other or b"", strict=False)
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return 0 if same < _EXCERPT_BYTES else same - _EXCERPT_BYTES // 2


def _outcome(output: bytes | None, error: str | None, start: int = 0) -> str:
    if output is None:
        return f'fails with "{escape_for_log(error or "")}"'
    end = start + _EXCERPT_BYTES
    before, after = "..." if start else "", "..." if len(output) > end else ""
    return f'returns {before}"{escape_for_log(output[start:end])}"{after}'
