"""The test kit of one runner. It plugs in with the first mock, or with strict mode."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from math import inf

from wkflow._core.address import Address
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._runner.core import Core
from wkflow_runner._testing.classes import TestedClass
from wkflow_runner._testing.mocks import MockedCalls, Mocks


class Kit(MockedCalls):
    """A `Plugin`."""

    def __init__(self, core: Core, *, is_strict: bool) -> None:
        self._core = core
        self._is_strict = is_strict
        self.violations: list[str] = []
        self.mocks = Mocks(core, partial(core.plug_in, self), self._wake_waiting)
        super().__init__(self.mocks)
        if is_strict:
            core.plug_in(self)

    def make_class(
        self, name: str, workflow: Workflow, config: Config, env: Mapping[str, str]
    ) -> TestedClass:
        actors = TestedClass(name, workflow, config, self._core.store, self._core.host, env)
        actors.mocks, actors.live_runs = self.mocks, self._core.live_runs
        if self._is_strict:
            actors.be_strict(self.violations)
        return actors

    def _wake_waiting(self, class_name: str, event: str, id: str | None) -> None:
        store, host = self._core.store, self._core.host

        def wake(address: Address) -> None:
            row, now = store.find(address), host.now()
            if row is not None and row.standing.state not in FINISHED:
                store.reschedule(row, now, now)

        for waiting in self._core.after_due_work(lambda: store.waiting_for(class_name, event)):
            address = Address(class_name, waiting)
            if id in (None, waiting) and address not in host.chain():
                host.in_turn(address, partial(wake, address), inf)
