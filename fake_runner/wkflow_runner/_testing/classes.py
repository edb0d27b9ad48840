"""A Python workflow as the test kit runs it: with mocks in its steps and waits, and checked."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

import attrs

from wkflow_runner._engine.attempts import Step
from wkflow_runner._engine.errors import truncate_utf8
from wkflow_runner._engine.play import play
from wkflow_runner._engine.recorder import Recorder, Wait
from wkflow_runner._engine.records import Ending, Position
from wkflow_runner._engine.times import END_OF_TIME
from wkflow_runner._engine.values import Encoded, Result, decode_result
from wkflow_runner._instance.errands import tell
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._log import escape_for_log
from wkflow_runner._runner.classes import ServedClass
from wkflow_runner._testing import strict
from wkflow_runner._testing.mocks import Mock, Mocks


class Cut(BaseException):
    """Ends a run as the death of the process would."""


class TestedClass(ServedClass):
    mocks: Mocks
    violations: list[str] | None = None

    def be_strict(self, violations: list[str]) -> None:
        self.violations = violations
        self.config = attrs.evolve(self.config, run_budget_ms=0)  # Each run makes one attempt.

    def play_workflow(self, run: RunHost) -> Ending:
        is_undoing = run.row.standing.undoing is not None
        while True:
            ending = play(self.workflow, _MockedRecorder(run, self), is_undoing)
            if not isinstance(ending.exception, Cut):
                break  # Otherwise it goes on as after a restart.
        if self.violations is None or ending.exception is not None or is_undoing:
            return ending
        violation = strict.violation(self.workflow, run.journal, ending)
        if violation is None:
            return ending
        self.violations.append(escape_for_log(f"{run.row.address}: {violation}"))
        return Ending("failed", error=truncate_utf8(f"strict mode: {violation}"))


class _MockedRecorder(Recorder):
    def __init__(self, run: RunHost, actors: TestedClass) -> None:
        super().__init__(run.journal, run, actors.config)
        self._run = run
        self._mocks = actors.mocks

    def function_of(self, step: Step) -> Callable[[], object]:
        return partial(self._call, step)

    def failed(self, index: int, step: Step, attempt: Position, error: BaseException) -> Position:
        if isinstance(error, Cut):
            raise error
        return super().failed(index, step, attempt, error)

    def look_for_event(self, index: int, position: Position, wait: Wait) -> Position:
        # A wait for one child has no way to say that it timed out.
        may_time_out = wait.kind != "join" or position.wake_at != END_OF_TIME
        if self._mocks._all and may_time_out:
            names = wait.name.split("\n") if wait.kind == "any" else [wait.name]
            if self._match("timeout", iter(names)):
                return self.end_wait(index, position, "timed-out")
        return super().look_for_event(index, position, wait)

    def _call(self, step: Step) -> object:
        if failure := self._match("failure", _names(step)):
            raise failure._value.with_traceback(None)
        result = self._match("result", _names(step))
        value = self._stand_in(step, result._value) if result else step.function()
        if inspect.isawaitable(value):
            return self._after_awaiting(step, value)
        self._cut_if_told(step)
        return value

    async def _after_awaiting(self, step: Step, work: Awaitable[object]) -> object:
        value = await work
        self._cut_if_told(step)
        return value

    def _cut_if_told(self, step: Step) -> None:
        if self._match("cut", _names(step)):
            raise Cut

    def _stand_in(self, step: Step, result: Result) -> Encoded:
        if step.child is None:
            return Encoded(result)
        value = decode_result(result)
        output = value if isinstance(value, bytes | str) else result
        body = output.encode() if isinstance(output, str) else output
        outcome = tell(self._run.row.address, step.child.event, "completed", body, None)
        self._run.journal.add_errand(outcome, self.worker.now())
        return Encoded("null")

    def _match(self, effect: str, names: Iterator[str]) -> Mock | None:
        if not self._mocks._all:
            return None
        matches = (self._mocks._match(effect, self._run.row.address, name) for name in names)
        return next(filter(None, matches), None)


def _names(step: Step) -> Iterator[str]:
    """What a mock may call this step."""
    if step.kind == "item":
        yield f"{step.name}[{step.item}]"
    yield f"{step.kind}:{step.name}" if step.kind in ("undo", "child") else step.name
