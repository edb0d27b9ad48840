"""Doing what is due for an instance: a run of the engine on its stored record, or its deletion."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar

import attrs

from wkflow._core.text import format_time
from wkflow_runner._config import Config, Workflow
from wkflow_runner._engine import strict
from wkflow_runner._engine.conclusion import conclude
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import FINISHED, Position, Standing
from wkflow_runner._engine.run import Ending, play
from wkflow_runner._engine.values import fitted, quoted
from wkflow_runner._history.text import describe_state
from wkflow_runner._log import log, shown
from wkflow_runner._mocks import Mocks
from wkflow_runner._store.cache import Row
from wkflow_runner._store.store import Store

# The instances whose code led to the present call; a step may use a second runner.
_chain: ContextVar[tuple[_Host, ...]] = ContextVar("wkflow_runner_chain", default=())


class Runs:
    def __init__(
        self,
        workflows: Mapping[str, Workflow],
        config: Config,
        store: Store,
        now: Callable[[], int],
        mocks: Mocks,
        is_strict: bool,
    ) -> None:
        self.classes = tuple(workflows)
        self.configs = {name: workflow._configure(config) for name, workflow in workflows.items()}
        if is_strict:  # With no budget, each run makes one attempt.
            self.configs = {n: attrs.evolve(c, run_budget_ms=0) for n, c in self.configs.items()}
        self.now = now
        self.mocks = mocks
        self.violations: list[str] = []
        self.is_stopping = False
        self.workflows = workflows
        self._store = store
        self._is_strict = is_strict

    def current(self) -> str | None:
        """The address of the instance whose code is making the present call."""
        for host in _chain.get():
            if host.runs is self and host.is_running:
                return host.address
        return None

    def run(self, address: str) -> int | None:
        """Do what is due, and give the time when something next is. The caller holds the turn."""
        row = self._store.find(address)
        if row is None:
            return None
        now = self.now()
        if row.standing.due_at > now:
            return row.standing.due_at
        if row.standing.state in FINISHED:
            self._store.delete(row, now)
            log.info("%s: deleted after its retention", shown(address))
            return None
        back_at = self.mocks._away_until(address)
        if back_at is not None:
            self._store.reschedule(row, back_at, now)
            return back_at
        return self._play(address, row).due_at

    def _play(self, address: str, row: Row) -> Standing:
        class_name = address.partition("/")[0]
        workflow, config = self.workflows[class_name], self.configs[class_name]
        journal = self._store.journal(row)
        host = _Host(self, address)
        token = _chain.set((*_chain.get(), host))
        try:
            ending, _ = play(workflow, journal, Recorder(journal, host, config))
            exception = ending.exception
            if exception is not None and (ending.how == "broke" or host.is_interrupt(exception)):
                raise exception
            if self._is_strict and exception is None:
                ending = self._checked(address, ending, strict.violation(workflow, journal, ending))
        finally:
            host.is_running = False  # A task that the step left behind keeps a copy of the chain.
            _chain.reset(token)

        now = self.now()
        standing = conclude(row.standing, ending, journal.positions, config, now)
        journal.close(standing, now)
        if exception is not None:
            log.warning(
                "%s: the workflow raised outside any step (%d in a row): %s",
                shown(address),
                standing.crashes,
                shown(standing.last_crash or ""),
                exc_info=exception,
            )
        log_change(address, row.standing, standing)
        return standing

    def _checked(self, address: str, ending: Ending, violation: str | None) -> Ending:
        if violation is None:
            return ending
        self.violations.append(shown(f"{address}: {violation}"))
        return Ending("failed", error=fitted(f"strict mode: {violation}"))


def log_change(address: str, before: Standing | None, after: Standing) -> None:
    if not log.isEnabledFor(logging.INFO):
        return
    state = describe_state(after)
    if before is None or describe_state(before) != state:
        error = "" if after.error is None else f": {shown(after.error)}"
        log.info("%s: %s%s", shown(address), state, error)


class _Host:
    """The engine's `Host`, for one run."""

    def __init__(self, runs: Runs, address: str) -> None:
        self.runs = runs
        self.address = address
        self.is_running = True

    def now(self) -> int:
        return self.runs.now()

    def is_stopping(self) -> bool:
        return self.runs.is_stopping

    def is_interrupt(self, error: BaseException) -> bool:
        # Ctrl-C and pytest's own signals arrive on the main thread, and must reach the test.
        is_ordinary = isinstance(error, Exception | SystemExit)
        return not is_ordinary and threading.current_thread() is threading.main_thread()

    def attempt(self, name: str, function: Callable[[], object]) -> object:
        return self.runs.mocks._attempt(self.address, name, function)

    def forces_timeout(self, name: str) -> bool:
        return self.runs.mocks._times_out(self.address, name)

    def attempt_failed(self, position: Position, error: BaseException | None) -> None:
        log.warning(
            "%s: attempt %d of step %s failed: %s; %s",
            shown(self.address),
            position.attempts,
            shown(quoted(position.name)),
            shown(position.error or ""),
            f"next at {format_time(position.wake_at or 0)}" if position.is_pending else "no more",
            exc_info=error,
        )
