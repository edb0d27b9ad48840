"""A Python workflow as a runner serves it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from wkflow_runner._actors.python import PythonClass
from wkflow_runner._engine.records import Ending, Position
from wkflow_runner._instance.runs import RunHost


class RunObserver(Protocol):
    def ran(self, run: RunHost, began_at: int, before: Sequence[Position]) -> None:
        """A run has ended. ``before`` is the record as it was when the run began."""


class ServedClass(PythonClass):
    observer: RunObserver | None = None

    def play(self, run: RunHost) -> Ending:
        began_at, before = self.host.now(), tuple(run.journal.positions)
        ending = self.play_workflow(run)
        if self.observer:
            self.observer.ran(run, began_at, before)
        # The class that took this one's place may end the wait differently.
        return Ending("paused") if ending.how == "waiting" and self.is_retired else ending

    def play_workflow(self, run: RunHost) -> Ending:
        """The test kit puts its mocks and checks here."""
        return super().play(run)
