"""A Python workflow as a runner serves it."""

from __future__ import annotations

from wkflow_runner._actors.python import PythonClass
from wkflow_runner._engine.records import Ending
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._runner.long_records import LongRecords


class ServedClass(PythonClass):
    long_records: LongRecords | None = None

    def play(self, run: RunHost) -> Ending:
        ending = self.play_workflow(run)
        if self.long_records:
            self.long_records.check(run.row, run.journal.positions)
        # The class that took this one's place may end the wait differently.
        return Ending("paused") if ending.how == "waiting" and self.is_retired else ending

    def play_workflow(self, run: RunHost) -> Ending:
        """The test kit puts its mocks and checks here."""
        return super().play(run)
