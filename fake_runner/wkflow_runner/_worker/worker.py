"""Claiming the runs that keepers say are due, and running them."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from contextlib import nullcontext

from wkflow import Transport
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._actors.tracing import trace_start, traced
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._host.clock import ManualClock, real_now
from wkflow_runner._host.host import Host
from wkflow_runner._instance.closing import log_change
from wkflow_runner._instance.records import ActiveRun, Row
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._records import rows
from wkflow_runner._runner.classes import RunObserver, ServedClass
from wkflow_runner._store.memory import MemoryStore
from wkflow_runner._worker.journal import LeaseLost, WorkerJournal
from wkflow_runner._worker.keepers import Keepers


class Worker(Host):
    """A host that has no records and no alarms. `wake` is a keeper's word that a run is due.

    It goes by its keepers' clock, so that both agree on what is due. So does a manual clock.
    """

    def __init__(
        self,
        workflows: Mapping[str, Workflow],
        transport: Transport,
        config: Config,
        env: Mapping[str, Mapping[str, str]],
        observer: RunObserver | None = None,
        manual_clock: ManualClock | None = None,
    ) -> None:
        super().__init__(manual_clock)
        self.keepers = Keepers(transport)
        self.classes = list(workflows)
        self._manual_clock = manual_clock
        self._behind_ms = 0
        self.own_time = self.now
        """For how long a lease has left, since a claim may move `now`."""
        if manual_clock is None:
            self.now = lambda: real_now() + self._behind_ms
        for name, workflow in workflows.items():
            actors = _LeasedClass(name, workflow, config, self, env.get(name, {}))
            actors.observer, actors.checks_order = observer, manual_clock is None
            self.add_class(name, actors)

    def set_clock(self, keepers_time: int, asked_at: int) -> None:
        """Move no more than it must: the keeper read its clock between the question and now."""
        least, most = keepers_time - self.own_time(), keepers_time - asked_at
        self._behind_ms = max(least, min(self._behind_ms, most))
        if self._manual_clock:
            self._manual_clock.move_to(keepers_time)

    def call(self, address: Address, message: Message, deadline: float | None = None) -> Response:
        """A step's call of another actor."""
        chain = self.chain()
        if address in chain:
            raise CallError("reentrant")
        return self.keepers.call(
            chain[-1].class_name if chain else self.classes[0], address, message
        )


class _LeasedClass(ServedClass):
    def __init__(
        self, name: str, workflow: Workflow, config: Config, worker: Worker, env: Mapping[str, str]
    ) -> None:
        super().__init__(name, workflow, workflow._configure(config), MemoryStore(), worker, env)
        self._worker = worker

    def run_alarm(self, id: str) -> None:
        """Whatever goes wrong here, the keeper posts again."""
        address = Address(self.name, id)
        try:
            with self._worker.may_block():
                self._claim(address)
        except LeaseLost:
            log.warning("%s: its lease was lost, so this run ends", escape_for_log(str(address)))
        except CallError as error:
            log.warning("%s: %s", escape_for_log(str(address)), escape_for_log(str(error)))

    def _claim(self, address: Address) -> None:
        keepers, name = self._worker.keepers, os.urandom(16).hex()
        asked_at = self._worker.own_time()
        claimed = keepers.insist(address, lambda: self._ask_for(address, name))
        if claimed is None:
            return
        token, now, lease_ms, cells, input, first_page = claimed
        self._worker.set_clock(now, asked_at)
        row = rows.row_of(cells)
        journal = WorkerJournal(keepers, row, input, token, lease_ms, self._worker.own_time)
        ended = threading.Event()
        if not self._worker.is_manual:
            threading.Thread(target=journal.renew_until, args=[ended], daemon=True).start()
        try:
            journal.read_positions(first_page)
            self._run(row, journal)
        finally:
            ended.set()

    def _ask_for(self, address: Address, name: str) -> object:
        return (
            None if self._worker.is_stopping else self._worker.keepers.ask(address, "claim", name)
        )

    def _run(self, row: Row, leased: WorkerJournal) -> None:
        if not (row.positions or row.restarts or row.standing.crashes):
            trace_start(row, self.host.now)
        journal = traced(leased, row, ActiveRun(nullcontext()), self.host.now)
        outcome = self.run(row, journal)
        if isinstance(outcome, bytes):
            journal.restart(row.run_id, outcome, self.host.now())
        else:
            journal.close(outcome, self.host.now())
            log_change(row.address, row.standing, outcome)
