"""Forking: a new instance that begins with part of a finished one's record."""

from __future__ import annotations

import attrs

from wkflow._core.address import Address
from wkflow_runner._engine.records import FINISHED, Standing
from wkflow_runner._engine.resuming import fork_position
from wkflow_runner._engine.values import quoted
from wkflow_runner._errors import ForkRefused
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance, instance_of
from wkflow_runner._instance.closing import new_run_id
from wkflow_runner._instance.records import OutboxMessage, Row
from wkflow_runner._log import escape_for_log
from wkflow_runner._store.contract import RunnerStore


def check_kind(store: RunnerStore, original: History) -> None:
    class_name = original.instance.class_name
    if store.find(Address(class_name, original.id)) is None:
        raise ForkRefused(f"{class_name} is a component, and only it can write its records")


def usual_position(original: History) -> int:
    arrived = {event.name for event in original.events}
    return fork_position(original.positions, original.error, original.cause, arrived.__contains__)


def check_fork(
    original: History, at: int, rerun: bool, earlier_fork: str | None
) -> tuple[tuple[int, str], ...]:
    """Give the steps that would run again. Raise `ForkRefused` for them, unless with ``rerun``."""
    old, address = original.instance, escape_for_log(original.instance.address)
    if old.state not in FINISHED:
        raise ForkRefused(f"{address} is {old.state}, so both would go on: cancel it first")
    if at > old.positions:
        raise ForkRefused(f"{address} cannot fork at {at}: its record ends at {old.positions}")
    if old.undoing:
        raise ForkRefused(f"{address} is still undoing its steps")
    undone = [p for p in original.positions if p.undoes is not None and p.undoes < at]
    if undone:  # The last undo is of the first step.
        raise ForkRefused(
            f"step {escape_for_log(quoted(undone[-1].name))} of {address} was undone, so a copy "
            f"of its result would be untrue: fork at {undone[-1].undoes} or before"
        )
    first = next((i for i, p in enumerate(original.positions[:at]) if p.is_clean_up), None)
    if first is not None:
        raise ForkRefused(f"{address} cleaned up after its cancel: fork at {first} or before")
    # A step that was cancelled between attempts goes on under a new key even if it is copied.
    again = tuple(
        (index, position.name)
        for index, position in enumerate(original.positions)
        if position.attempts and position.kind != "undo" and (index >= at or position.is_pending)
    )
    if again and not rerun:
        steps = ", ".join(f"{index} {escape_for_log(quoted(name))}" for index, name in again)
        raise ForkRefused(
            f"these steps of {address} were already attempted, and would run again under new "
            f"keys: {steps}. Ask for a rerun if that is safe",
            again,
        )
    if earlier_fork is not None and not rerun:
        raise ForkRefused(
            f"{address} was already forked as {escape_for_log(earlier_fork)}, and a second fork "
            "would run the same steps under new keys. Fork that one, or ask for a rerun if that "
            "is safe"
        )
    return again


def create_fork(store: RunnerStore, original: History, new_id: str, at: int, now: int) -> Instance:
    address, run_id = Address(original.instance.class_name, new_id), new_run_id()
    standing = Standing("running", now)
    row = Row(address, 0, run_id, run_id, None, at, standing, now, now)
    row = row._replace(forked_from=original.id, forked_at=at)
    not_copied = {position.child.event for position in original.positions[at:] if position.child}
    events = tuple(
        attrs.evolve(event, taken_by=None) if (event.taken_by or 0) >= at else event
        for event in original.events
        if event.name not in not_copied
    )
    copy = attrs.evolve(original, positions=original.positions[:at], events=events)
    # The children in a copied record tell only the original of their end.
    ended = {event.name for event in events}
    watches = [
        OutboxMessage("watch", Address(*link[:2]), now, link.event, parent=address)
        for link in (p.child for p in copy.positions if p.child and p.state == "done")
        if link.event not in ended
    ]
    store.create_from(row, copy, watches)
    return instance_of(row, None)
