"""Doing what is due for an instance: a run of the engine on its record, or its deletion."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message
from wkflow._core.errors import answer_text
from wkflow._core.text import format_time
from wkflow_runner._engine import conclusion
from wkflow_runner._engine.errors import Fail, error_text, origin_of
from wkflow_runner._engine.play import play
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import FINISHED, ChildLink, Crash, Ending, Position, Standing
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.values import quoted
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._instance.errands import tell
from wkflow_runner._instance.records import Errand, Parent, Row
from wkflow_runner._instance.seams import Host, Journal, Store
from wkflow_runner._log import describe_state, escape_for_log, log

PARENT_HEADER = "wkflow-parent"

_NOUNS = {"item": "an item of map", "undo": "the undo of", "child": "the start of child"}


class Runs:
    def __init__(
        self, name: str, workflow: Workflow, config: Config, store: Store, host: Host
    ) -> None:
        self.name = name
        self.workflow = workflow
        self.config = config
        self.store = store
        self.host = host

    def run_alarm(self, id: str) -> int | None:
        """Do what is due, and give the time when something next is."""
        row = self.store.find(Address(self.name, id))
        if row is None:
            return None
        before, now = row.standing, self.host.now()
        if before.due_at > now:
            return before.due_at
        if before.is_over:
            self.store.delete(row, now)
            log.info("%s: deleted after its retention", escape_for_log(str(row.address)))
            return None
        if not (before.crashes and conclusion.has_crashed_too_often(before, self.config)):
            return self._run(row, now)
        if before.retry_at is not None and before.retry_at > now:  # An event woke it early.
            self.store.reschedule(row, before.retry_at, now)
            return before.retry_at
        standing = conclusion.given_up(before, self.config, now)
        self.close(row, self.store.open(row), standing, now)
        return standing.due_at

    def play(self, run: RunHost) -> Ending:
        """One pass of the workflow. The test kit puts its mocks and checks here."""
        recorder = Recorder(run.journal, run, self.config)
        return play(self.workflow, recorder, run.row.standing.undoing is not None)

    def close(self, row: Row, journal: Journal, standing: Standing, now: int) -> None:
        """Commit a new standing, with the errands that it calls for."""
        before = row.standing
        if before.undoing is None and (standing.is_over or standing.undoing is not None):
            self._cancel_children(row, journal, now)
        if row.parent and standing.state in FINISHED and before.state not in FINISHED:
            outcome = (standing.state, standing.output, standing.error)
            journal.add_errand(tell(row.parent.address, row.parent.event, *outcome), now)
        journal.close(standing, now)
        log_change(row.address, before, standing)

    def _run(self, row: Row, now: int) -> int:
        journal = self.store.open(row)
        run = RunHost(self, row, journal)
        ending = self.play(run)
        error = ending.exception
        if error is not None and (ending.how == "broke" or run.worker.is_interrupt(error)):
            raise error

        now = self.host.now()
        if ending.how == "restarted":
            self._cancel_children(row, journal, now)
            journal.restart(new_run_id(), ending.output or b"", now)
            log.info("%s: restarted", escape_for_log(str(row.address)))
            return now
        standing = conclusion.conclude(row.standing, ending, journal.positions, self.config, now)
        if error is not None:
            journal.add_crash(Crash(now, error_text(error), *origin_of(error)))
            log.warning(
                "%s: the workflow raised outside any step (%d in a row): %s",
                escape_for_log(str(row.address)),
                standing.crashes,
                escape_for_log(standing.last_crash or ""),
                exc_info=error,
            )
        elif ending.error and row.standing.state == "cancelled":  # No status will tell of it.
            problem = ending.error.removeprefix("; ")
            log.error(
                "%s: not everything was undone: %s",
                escape_for_log(str(row.address)),
                escape_for_log(problem),
            )
        self.close(row, journal, standing, now)
        return standing.due_at

    def _cancel_children(self, row: Row, journal: Journal, now: int) -> None:
        for child in _children(journal):
            if not child.detached and not self.store.has_event(row, child.event):
                journal.add_errand(Errand("cancel", _address(child)), now)


class RunHost:
    """The engine's `Host`, for one run."""

    def __init__(self, runs: Runs, row: Row, journal: Journal) -> None:
        self.host = runs.host
        self.worker = runs.host.worker()
        self.row = row
        self.journal = journal

    def attempt_failed(self, position: Position, error: BaseException | None) -> None:
        log.warning(
            "%s: attempt %d of %s %s failed: %s; %s",
            escape_for_log(str(self.row.address)),
            position.attempts,
            _NOUNS.get(position.kind, "step"),
            escape_for_log(quoted(position.name)),
            escape_for_log(position.error or ""),
            f"next at {format_time(position.wake_at or 0)}" if position.is_pending else "no more",
            exc_info=error,
        )

    def start_child(self, child: ChildLink, input: bytes) -> None:
        if self.journal.oldest_events([child.event]):
            return  # An earlier attempt started it, and it may be past its retention by now.
        row, address = self.row, _address(child)
        header = (PARENT_HEADER, str(Parent(row.address, child.event, row.first_run_id)))
        try:
            response = self.host.call(address, Message(*wire.START, input, (header,)))
        except CallError as error:
            if error.transient:
                raise
            raise Fail(f"child {address} could not be started: {error}") from None
        if response.status != 200:
            raise RuntimeError(f"refused ({response.status}): {answer_text(response.body)}")
        if header not in response.headers:
            watch = Errand("watch", address, child.event, parent=row.address)
            self.journal.add_errand(watch, self.host.now())

    def cancel_child(self, child: ChildLink) -> None:
        self.journal.add_errand(Errand("cancel", _address(child)), self.host.now())


def new_run_id() -> str:
    return os.urandom(16).hex()


def log_change(address: Address, before: Standing | None, after: Standing) -> None:
    if not log.isEnabledFor(logging.INFO):
        return
    state = describe_state(after)
    if before is None or describe_state(before) != state:
        error = "" if after.error is None else f": {escape_for_log(after.error)}"
        log.info("%s: %s%s", escape_for_log(str(address)), state, error)


def _children(journal: Journal) -> Iterator[ChildLink]:
    """Also those whose start has no answer yet, because it may have arrived."""
    return (p.child for p in journal.positions if p.child and p.state != "fatal")


def _address(child: ChildLink) -> Address:
    return Address(child.class_name, child.id)
