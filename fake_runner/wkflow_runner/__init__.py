"""Durable workflows in Python: a fake runner that really runs them, and a kit for testing them.

PYTEST_DONT_REWRITE: it has no asserts, and pytest would warn if it was imported first.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wkflow_runner._engine.children import Child as Child
    from wkflow_runner._engine.errors import ChildFailed as ChildFailed
    from wkflow_runner._engine.errors import Fail as Fail
    from wkflow_runner._engine.errors import StepFailed as StepFailed
    from wkflow_runner._engine.records import Failure as Failure
    from wkflow_runner._engine.records import Position as Position
    from wkflow_runner._engine.run import Run as Run
    from wkflow_runner._engine.settings import Config as Config
    from wkflow_runner._engine.settings import Retry as Retry
    from wkflow_runner._engine.steps import Step as Step
    from wkflow_runner._engine.steps import StepResult as StepResult
    from wkflow_runner._engine.workflow import Workflow as Workflow
    from wkflow_runner._errors import DatabaseError as DatabaseError
    from wkflow_runner._errors import ForkRefused as ForkRefused
    from wkflow_runner._errors import HistoryError as HistoryError
    from wkflow_runner._errors import UnknownInstance as UnknownInstance
    from wkflow_runner._history.files import read_histories as read_histories
    from wkflow_runner._history.history import History as History
    from wkflow_runner._history.records import Event as Event
    from wkflow_runner._history.records import Instance as Instance
    from wkflow_runner._history.records import Page as Page
    from wkflow_runner._instance.current import current as current
    from wkflow_runner._runner.archive import Archive as Archive
    from wkflow_runner._runner.replay import Verdict as Verdict
    from wkflow_runner._runner.replay import check_replay as check_replay
    from wkflow_runner._runner.runner import Runner as Runner
    from wkflow_runner._testing.factory import RunnerFactory as RunnerFactory
    from wkflow_runner._testing.mocks import Mock as Mock
    from wkflow_runner._testing.mocks import Mocks as Mocks
    from wkflow_runner._testing.server import Server as Server
    from wkflow_runner._testing.stubs import Stub as Stub
    from wkflow_runner._wasm.component import Component as Component
    from wkflow_runner._wasm.outbound import OutboundRequest as OutboundRequest
else:
    # A name is loaded when it is first used: a workflow inside a component has only the engine,
    # and every run of pytest imports this package for its plugin.
    _HOMES = {
        "Archive": "_runner.archive",
        "Child": "_engine.children",
        "ChildFailed": "_engine.errors",
        "Component": "_wasm.component",
        "Config": "_engine.settings",
        "DatabaseError": "_errors",
        "Event": "_history.records",
        "Fail": "_engine.errors",
        "Failure": "_engine.records",
        "ForkRefused": "_errors",
        "History": "_history.history",
        "HistoryError": "_errors",
        "Instance": "_history.records",
        "Mock": "_testing.mocks",
        "Mocks": "_testing.mocks",
        "OutboundRequest": "_wasm.outbound",
        "Page": "_history.records",
        "Position": "_engine.records",
        "Retry": "_engine.settings",
        "Run": "_engine.run",
        "Runner": "_runner.runner",
        "RunnerFactory": "_testing.factory",
        "Server": "_testing.server",
        "Step": "_engine.steps",
        "StepFailed": "_engine.errors",
        "StepResult": "_engine.steps",
        "Stub": "_testing.stubs",
        "UnknownInstance": "_errors",
        "Verdict": "_runner.replay",
        "Workflow": "_engine.workflow",
        "check_replay": "_runner.replay",
        "current": "_instance.current",
        "read_histories": "_history.files",
    }
    __all__ = [name for name in _HOMES if name != "Server"]  # That one needs the "runner" extra.

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return __all__
