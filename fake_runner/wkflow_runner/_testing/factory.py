"""The value of the fixture ``workflow_runner``."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import datetime
from typing import TYPE_CHECKING

from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import WorkflowFunction
from wkflow_runner._runner.runner import Clock, Env, Runner
from wkflow_runner._testing import report
from wkflow_runner._wasm.component import Component

if TYPE_CHECKING:
    import pytest


class _ReportingRunner(Runner):
    """A test may close its runner, as a ``with`` block does, before its failure is reported."""

    last_histories: list[str] | None = None

    def close(self) -> None:
        if self.last_histories is None:
            self.last_histories = list(report.histories(self))
        super().close()


class RunnerFactory:
    """Makes runners, which are closed when the test ends."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self._monkeypatch = monkeypatch
        self._runners: list[_ReportingRunner] = []

    def __call__(
        self,
        workflows: Mapping[str, WorkflowFunction | Component],
        *,
        config: Config | None = None,
        db: str | os.PathLike[str] | None = None,
        clock: Clock = "manual",
        strict: bool = False,
        serve: bool = False,
        now: datetime | int | None = None,
        env: Env | None = None,
        allow_outbound: Iterable[str] = (),
    ) -> Runner:
        """Make a `Runner`. With ``serve`` it serves HTTP, and ``WKFLOW_URL`` points at it."""
        runner = _ReportingRunner(
            workflows,
            config=config,
            db=db,
            clock=clock,
            strict=strict,
            now=now,
            env=env,
            allow_outbound=allow_outbound,
        )
        self._runners.append(runner)
        if serve:
            self._monkeypatch.setenv("WKFLOW_URL", runner.serve().url)
            self._monkeypatch.delenv("WKFLOW_TOKEN", raising=False)
        return runner

    def _problems(self) -> list[str]:
        for runner in self._runners:
            runner.core.settle()
        return [problem for runner in self._runners for problem in report.findings(runner)]

    def _describe(self) -> str:
        return "\n\n".join(part for runner in self._runners for part in _description(runner))

    def _close(self) -> None:
        with ExitStack() as runners:
            for runner in self._runners:
                runners.callback(Runner.close, runner)


def _description(runner: _ReportingRunner) -> Iterator[str]:
    yield from report.findings(runner)
    yield from report.histories(runner) if runner.last_histories is None else runner.last_histories
