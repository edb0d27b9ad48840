"""Changing code under instances: checking new code against a history, and forking one."""

from __future__ import annotations

import attrs

from wkflow_runner._config import WorkflowFunction, as_workflow
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._engine.replay import Verdict, judge
from wkflow_runner._engine.values import quoted
from wkflow_runner._errors import ForkRefused
from wkflow_runner._history.records import History, Instance
from wkflow_runner._log import shown


def check_replay(workflow: WorkflowFunction, history: History) -> Verdict:
    """Run code over a history and say whether the two agree. No step runs; nothing is written."""
    workflow = as_workflow(workflow)
    if not isinstance(history, History):
        raise TypeError(f"history must be one History, not {type(history).__name__}")
    return judge(workflow, history, history.output, history.error, history.instance.last_crash)[0]


def check_fork(original: History, at: int, rerun: bool, earlier_fork: str | None) -> None:
    """Raise `ForkRefused` unless no effect can be repeated, or ``rerun`` accepts that."""
    old, address = original.instance, shown(original.instance.address)
    if old.state not in FINISHED:
        raise ForkRefused(f"{address} is {old.state}, so both would go on: cancel it first")
    if at > old.positions:
        raise ForkRefused(f"{address} has {old.positions} positions, so it cannot fork at {at}")
    # A step that was cancelled between attempts goes on under a new key even if it is copied.
    again = tuple(
        (index, position.name)
        for index, position in enumerate(original.positions)
        if position.attempts and (index >= at or position.is_pending)
    )
    if again and not rerun:
        steps = ", ".join(f"{index} {shown(quoted(name))}" for index, name in again)
        raise ForkRefused(
            f"these steps of {address} were already attempted, and would run again under new "
            f"keys: {steps}. Ask for a rerun if that is safe",
            again,
        )
    if earlier_fork is not None and not rerun:
        raise ForkRefused(
            f"{address} was already forked as {shown(earlier_fork)}, and a second fork would run "
            "the same steps under new keys. Fork that one, or ask for a rerun if that is safe"
        )


def forked(original: History, new_id: str, run_id: str, at: int, now: int) -> History:
    """The history that a fork of ``original`` begins with."""
    old = original.instance
    instance = Instance(
        class_name=old.class_name,
        id=new_id,
        run_id=run_id,
        state="running",
        created_at=now,
        updated_at=now,
        wake_at=None,
        waiting_for=None,
        positions=at,
        crashes=0,
        last_crash=None,
        forked_from=old.id,
        forked_at=at,
    )
    events = tuple(
        attrs.evolve(event, taken_by=None) if (event.taken_by or 0) >= at else event
        for event in original.events
    )
    return History(instance, original.input, None, None, original.positions[:at], events)
