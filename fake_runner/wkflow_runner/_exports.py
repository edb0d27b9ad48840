"""The public names."""

from wkflow_runner._changes import check_replay
from wkflow_runner._config import Config, Workflow
from wkflow_runner._engine.recorder import Fail
from wkflow_runner._engine.records import Failure, Position
from wkflow_runner._engine.replay import Verdict
from wkflow_runner._engine.run import Run, StepResult
from wkflow_runner._errors import DatabaseError, ForkRefused, HistoryError, UnknownInstance
from wkflow_runner._factory import RunnerFactory
from wkflow_runner._history.files import read_histories
from wkflow_runner._history.records import Event, History, Instance, Page
from wkflow_runner._mocks import Mock, Mocks
from wkflow_runner._runner import Runner
from wkflow_runner._store.catalog import Archive

__all__ = [
    "Archive",
    "Config",
    "DatabaseError",
    "Event",
    "Fail",
    "Failure",
    "ForkRefused",
    "History",
    "HistoryError",
    "Instance",
    "Mock",
    "Mocks",
    "Page",
    "Position",
    "Run",
    "Runner",
    "RunnerFactory",
    "StepResult",
    "UnknownInstance",
    "Verdict",
    "Workflow",
    "check_replay",
    "read_histories",
]

# Tracebacks and pickles name these by their public home, so the private modules are free to move.
for _class in (DatabaseError, Fail, ForkRefused, HistoryError, UnknownInstance):
    _class.__module__ = "wkflow_runner"
