"""Committing where an instance now stands, with the messages that this calls for."""

from __future__ import annotations

import logging
import os

from wkflow._core.address import Address
from wkflow_runner._engine.records import FINISHED, Standing
from wkflow_runner._instance.outbox import tell
from wkflow_runner._instance.records import ActiveRun, Row
from wkflow_runner._instance.seams import Journal, Store
from wkflow_runner._log import describe_state, escape_for_log, log


def close(row: Row, journal: Journal, standing: Standing, now: int) -> None:
    """The caller holds the instance's lock."""
    before = row.standing
    if before.cause or before.cancelled_at:
        standing = standing._replace(
            cause=before.cause or standing.cause, cancelled_at=before.cancelled_at
        )
    if before.undoing is None and (standing.undoing is not None or standing.is_over):
        journal.cancel_children(now)
    if row.parent and standing.state in FINISHED and before.state not in FINISHED:
        outcome = (standing.state, standing.output, standing.error)
        journal.add_message(tell(row.parent.address, row.parent.event, *outcome, now))
    journal.close(standing, now)
    log_change(row.address, before, standing)


def finish_run(
    store: Store, row: Row, journal: Journal, run: ActiveRun, outcome: Standing | bytes, now: int
) -> int:
    """Close a run with its standing, or with the input of a restart. Give the next time it is due.

    What arrived during the run has the last word.
    """
    with run.lock:
        if run.was_cancelled:
            row = store.find(row.address) or row
            journal.cancel_children(now)  # The step under way may have started one.
            cause = outcome.cause if isinstance(outcome, Standing) else None
            outcome = row.standing._replace(cause=cause)
        elif isinstance(outcome, bytes):
            journal.cancel_children(now)
            journal.restart(new_run_id(), outcome, now)
            log.info("%s: restarted", escape_for_log(str(row.address)))
            return now
        elif run.got_event and not outcome.is_over:
            outcome = outcome._replace(due_at=min(outcome.due_at, now))
        close(row, journal, outcome, now)
        return outcome.due_at


def new_run_id() -> str:
    return os.urandom(16).hex()


def log_change(address: Address, before: Standing | None, after: Standing) -> None:
    if not log.isEnabledFor(logging.INFO):
        return
    state = describe_state(after)
    if before is None or describe_state(before) != state:
        error = "" if after.error is None else f": {escape_for_log(after.error)}"
        log.info("%s: %s%s", escape_for_log(str(address)), state, error)
