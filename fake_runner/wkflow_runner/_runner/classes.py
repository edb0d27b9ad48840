"""A Python workflow as a runner serves it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from wkflow_runner._actors.python import PythonClass
from wkflow_runner._engine.attempts import Task
from wkflow_runner._engine.play import play
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Ending, Position
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._runner.live_runs import LiveRuns


class RunObserver(Protocol):
    def watch(self, run: RunHost) -> Callable[[], None]:
        """A run begins. Give what to call when it has ended."""


class ServedClass(PythonClass):
    observer: RunObserver | None = None
    live_runs: LiveRuns | None = None
    successor: ServedClass | None = None
    """The class that has taken this one's place."""
    checks_order = False
    """See `Recorder.checks_order`."""

    def play(self, run: RunHost) -> Ending:
        ended = self.observer.watch(run) if self.observer else None
        while isinstance((ending := self.play_workflow(run)).exception, Cut):
            pass
        if ended:
            ended()
        # The class that took this one's place may end the wait differently.
        return Ending("paused") if ending.how == "waiting" and self.is_retired else ending

    def play_workflow(self, run: RunHost) -> Ending:
        """The test kit puts its mocks and checks here."""
        return self.play_with(_Recorder(run, self))

    def step_returned(self, run: RunHost, step: Task) -> None:
        """Told by the class that it replaced, of a step that was under way then."""

    def play_with(self, recorder: Recorder) -> Ending:
        recorder.checks_order = self.checks_order
        return (self.live_runs.play if self.live_runs else play)(self.workflow, recorder)


class Cut(BaseException):
    """Ends a pass as the death of the process would. The next follows at once."""


class _Recorder(Recorder):
    def __init__(self, run: RunHost, actors: ServedClass) -> None:
        super().__init__(run.journal, run, actors.config, run.is_ending)
        self._run = run
        self._actors = actors

    def returned(self, index: int, step: Task, attempt: Position, value: object) -> Position:
        if self._actors.successor:  # The step itself may have set the runner's first mock.
            self._actors.successor.step_returned(self._run, step)
        return super().returned(index, step, attempt, value)
