"""Doing what is due for an instance: a run of the engine on its record, or its deletion."""

from __future__ import annotations

from wkflow._core.address import Address
from wkflow._core.text import format_time
from wkflow_runner._engine import conclusion
from wkflow_runner._engine.errors import error_text, origin_of
from wkflow_runner._engine.play import play
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import ChildLink, Crash, Ending, Position, Standing
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.values import quoted
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._instance.calls import Calls
from wkflow_runner._instance.children import start_child
from wkflow_runner._instance.closing import finish_run
from wkflow_runner._instance.records import ActiveRun, OutboxMessage, Row
from wkflow_runner._instance.seams import InstanceHost, Journal, Store
from wkflow_runner._log import escape_for_log, log

_NOUNS = {"item": "an item of map", "undo": "the undo of", "child": "the start of child"}
_TRIES_TOLD_OF = 10


class WorkflowClass(Calls):
    def __init__(
        self, name: str, workflow: Workflow, config: Config, store: Store, host: InstanceHost
    ) -> None:
        super().__init__(name, store, host)
        self.workflow = workflow
        self.config = config

    def run_alarm(self, id: str) -> int | None:
        """Do what is due, and give the time when something next is."""
        lock = self.host.lock_of(id)
        with lock:
            row = self.store.find(Address(self.name, id))
            if row is None:
                return None
            now = self.host.now()
            if row.standing.due_at > now:
                return row.standing.due_at
            if row.standing.is_over:
                self.delete_after_retention(row, now)
                return None
            active = ActiveRun(lock)
            journal = self.store.open(row, active)
            self.active_runs[id] = active
        try:
            outcome = self.run(row, journal)
            return finish_run(self.store, row, journal, active, outcome, self.host.now())
        finally:
            del self.active_runs[id]

    def play(self, run: RunHost) -> Ending:
        """One pass of the workflow."""
        return play(self.workflow, Recorder(run.journal, run, self.config, run.is_ending))

    def run(self, row: Row, journal: Journal) -> Standing | bytes:
        """Take the instance as far as it goes. Give its new standing, or the input of a restart."""
        before, now = row.standing, self.host.now()
        if before.crashes and conclusion.has_crashed_too_often(before, self.config):
            if before.retry_at is not None and before.retry_at > now:  # An event woke it early.
                return before._replace(due_at=before.retry_at)
            return conclusion.given_up(before, self.config, now)
        run = RunHost(self.host, row, journal, self.config.hold)
        ending = self.play(run)
        error = ending.exception
        if error is not None and (ending.how == "broke" or run.worker.is_interrupt(error)):
            raise error

        if ending.how == "restarted":
            return ending.output or b""
        now = self.host.now()
        standing = conclusion.conclude(before, ending, journal.positions, self.config, now)
        if error is not None or standing.is_held:
            note_fault(row, journal, standing, error, now)
        elif standing.is_over and before.undoing is not None:
            run.cancel_children_of_the_clean_up()
            if ending.error:
                log.error("%s: %s", escape_for_log(str(row.address)), escape_for_log(ending.error))
        return standing


def note_fault(
    row: Row, journal: Journal, standing: Standing, error: BaseException | None, now: int
) -> None:
    """A hold has no end, so of its later tries only one in a hundred is told of."""
    tries = standing.crashes
    if standing.is_held and tries > _TRIES_TOLD_OF and tries % 100:
        return
    if error is not None:
        journal.add_crash(Crash(now, error_text(error), *origin_of(error)))
    what = standing.error or f"the workflow raised outside any step: {standing.last_crash}"
    address = escape_for_log(str(row.address))
    log.warning("%s: %s (%d in a row)", address, escape_for_log(what), tries, exc_info=error)


class RunHost:
    """The `EngineHost` of one run."""

    reads_types = False

    def __init__(self, host: InstanceHost, row: Row, journal: Journal, holds: bool) -> None:
        self.host = host
        self._holds = holds
        self.worker = host.worker()
        self.row = row
        self.journal = journal
        self.is_ending = row.standing.undoing is not None

    def input_needs_type(self) -> bool:
        parent = self.row.parent
        return parent is not None and parent.input_needs_type and not self.row.restarts

    def attempt_failed(self, position: Position, error: BaseException | None) -> None:
        outlook = "no more"
        is_undo_held = position.kind == "undo" and self._holds and not position.is_pending
        if position.unrecorded_by is not None or is_undo_held:
            outlook = "the instance is held"
        elif position.is_pending:
            outlook = f"next at {format_time(position.wake_at or 0)}"
        log.warning(
            "%s: attempt %d of %s %s failed: %s; %s",
            escape_for_log(str(self.row.address)),
            position.attempts,
            _NOUNS.get(position.kind, "step"),
            escape_for_log(quoted(position.name)),
            escape_for_log(position.error or ""),
            outlook,
            exc_info=error,
        )

    def start_child(self, child: ChildLink, input: bytes, needs_type: bool) -> None:
        start_child(self.host, self.row, self.journal, child, input, needs_type)
        if self.is_ending:  # This may repeat a start from before the cancel; see `must_finish`.
            position = next(one for one in reversed(self.journal.positions) if one.child == child)
            if not position.is_clean_up:
                self.cancel_child(child)

    def cancel_child(self, child: ChildLink) -> None:
        address = Address(child.class_name, child.id)
        # Once it has ended, its id may be another instance's.
        if not self.journal.has_event(child.event):
            self.journal.add_message(OutboxMessage("cancel", address, self.host.now(), child.event))

    def cancel_children_of_the_clean_up(self) -> None:
        """The others were cancelled when the instance began to end."""
        for position in self.journal.positions:
            child = position.child if position.state != "fatal" else None
            if position.is_clean_up and child and not child.detached:
                self.cancel_child(child)
