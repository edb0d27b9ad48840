"""The runner as a service."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from wkflow_runner._engine.workflow import WorkflowFunction
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._runner.classes import RunObserver
from wkflow_runner._runner.runner import Runner
from wkflow_runner._wasm.component import Component

_CLOSING_GRACE_S = 0.5
"""For calls alone: whoever closes it has already waited for its runs."""


class ProductionRunner(Runner):
    """Its observer takes the place of the one that warns of a built component's limits."""

    def __init__(
        self,
        workflows: Mapping[str, WorkflowFunction | Component],
        runs: RunLimit,
        observer: RunObserver,
        **options: Any,
    ) -> None:
        self._runs, self._observer = runs, observer
        super().__init__(workflows, **options)

    def _start(self) -> None:
        self.core.host.limit_runs(self._runs)
        self.core.host.closing_grace_s = _CLOSING_GRACE_S
        self.core.start(self._observer)
