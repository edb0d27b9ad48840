"""The value of the fixture ``workflow_runner``."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Literal

from wkflow_runner._config import Config, WorkflowFunction
from wkflow_runner._errors import DatabaseError
from wkflow_runner._runner import Runner

if TYPE_CHECKING:
    import pytest

_MAX_SHOWN_HISTORIES = 20
_MAX_SHOWN_LINES = 100


class _ReportingRunner(Runner):
    """A test may close its runner, as a ``with`` block does, before its failure is reported."""

    last_histories: list[str] | None = None

    def close(self) -> None:
        if self.last_histories is None:
            self.last_histories = list(_histories(self))
        super().close()


class RunnerFactory:
    """Makes runners, which are closed when the test ends."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch) -> None:
        self._monkeypatch = monkeypatch
        self._runners: list[_ReportingRunner] = []

    def __call__(
        self,
        workflows: Mapping[str, WorkflowFunction],
        *,
        config: Config | None = None,
        db: str | os.PathLike[str] | None = None,
        clock: Literal["real", "manual"] = "manual",
        strict: bool = False,
        serve: bool = False,
    ) -> Runner:
        """Make a `Runner`. With ``serve`` it serves HTTP, and ``WKFLOW_URL`` points at it."""
        runner = _ReportingRunner(workflows, config=config, db=db, clock=clock, strict=strict)
        self._runners.append(runner)
        if serve:
            self._monkeypatch.setenv("WKFLOW_URL", runner.serve().url)
            self._monkeypatch.delenv("WKFLOW_TOKEN", raising=False)
        return runner

    def _problems(self) -> list[str]:
        for runner in self._runners:
            runner._settle()
        return [problem for runner in self._runners for problem in _findings(runner)]

    def _describe(self) -> str:
        return "\n\n".join(part for runner in self._runners for part in _description(runner))

    def _close(self) -> None:
        with ExitStack() as runners:
            for runner in self._runners:
                runners.callback(Runner.close, runner)


def _findings(runner: Runner) -> list[str]:
    """As things stand: no workflow code may run for the sake of a report."""
    return [
        *(f"strict mode: {violation}" for violation in runner._runs.violations),
        *(f"a mock never matched: {m.description}" for m in runner.mocks.all() if not m._matched),
    ]


def _description(runner: _ReportingRunner) -> Iterator[str]:
    yield from _findings(runner)
    yield from _histories(runner) if runner.last_histories is None else runner.last_histories


def _histories(runner: Runner) -> Iterator[str]:
    try:
        histories = runner._catalog.histories()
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
