"""A Python workflow as the test kit runs it: with mocks in its steps and waits, and checked."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

import attrs

from wkflow_runner._engine.attempts import Task
from wkflow_runner._engine.errors import truncate_utf8
from wkflow_runner._engine.recorder import Recorder, Wait
from wkflow_runner._engine.records import Ending, Position
from wkflow_runner._engine.times import END_OF_TIME
from wkflow_runner._engine.values import Encoded, Result, decode_result
from wkflow_runner._instance.outbox import tell
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._log import escape_for_log
from wkflow_runner._runner.classes import Cut, ServedClass
from wkflow_runner._testing import strict
from wkflow_runner._testing.mocks import Mock, Mocks


class TestedClass(ServedClass):
    mocks: Mocks
    violations: list[str] | None = None

    def be_strict(self, violations: list[str]) -> None:
        self.violations, self.live_runs = violations, None
        self.config = attrs.evolve(self.config, run_budget_ms=0)  # Each run makes one attempt.

    def step_returned(self, run: RunHost, step: Task) -> None:
        _MockedRecorder(run, self).cut_if_told(step)

    def play_workflow(self, run: RunHost) -> Ending:
        ending = self.play_with(_MockedRecorder(run, self))
        if self.violations is None or ending.exception or ending.is_fault or run.is_ending:
            return ending
        violation = strict.violation(self.workflow, run.journal, ending)
        if violation is None:
            return ending
        self.violations.append(escape_for_log(f"{run.row.address}: {violation}"))
        return Ending("failed", error=truncate_utf8(f"strict mode: {violation}"))


class _MockedRecorder(Recorder):
    def __init__(self, run: RunHost, actors: TestedClass) -> None:
        super().__init__(run.journal, run, actors.config, run.is_ending)
        self._run = run
        self._mocks = actors.mocks

    def function_of(self, step: Task) -> Callable[[], object]:
        return partial(self._call, step)

    def failed(self, index: int, step: Task, attempt: Position, error: BaseException) -> Position:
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

    def _call(self, step: Task) -> object:
        if failure := self._match("failure", _names(step)):
            raise failure._value.with_traceback(None)
        result = self._match("result", _names(step))
        value = self._stand_in(step, result._value) if result else step.function()
        if inspect.isawaitable(value):
            return self._after_awaiting(step, value)
        self.cut_if_told(step)
        return value

    async def _after_awaiting(self, step: Task, work: Awaitable[object]) -> object:
        value = await work
        self.cut_if_told(step)
        return value

    def cut_if_told(self, step: Task) -> None:
        if self._match("cut", _names(step)):
            raise Cut

    def _stand_in(self, step: Task, result: Result) -> Encoded:
        if step.child is None:
            return Encoded(result)
        value = decode_result(result)
        output = value if isinstance(value, bytes | str) else result
        body = output.encode() if isinstance(output, str) else output
        parent, now = self._run.row.address, self.worker.now()
        self._run.journal.add_message(tell(parent, step.child.event, "completed", body, None, now))
        return Encoded("null")

    def _match(self, effect: str, names: Iterator[str]) -> Mock | None:
        if not self._mocks._all:
            return None
        matches = (self._mocks._match(effect, self._run.row.address, name) for name in names)
        return next(filter(None, matches), None)


def _names(step: Task) -> Iterator[str]:
    """What a mock may call this step."""
    if step.kind == "item":
        yield f"{step.name}[{step.item}]"
    yield f"{step.kind}:{step.name}" if step.kind in ("undo", "child") else step.name
