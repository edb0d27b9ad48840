"""The invariants. Each check yields what breaks it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from soak.records import Call, Records, is_over
from soak.saga import UNDO
from wkflow_runner import History, Position
from wkflow_runner._engine.records import FINISHED


def _nothing_lost(records: Records) -> Iterator[str]:
    inputs = {order.id: order.input for order in records.orders}
    for call in records.calls:
        if call.error is not None:
            continue
        history = records.histories.get(call.id)
        if history is None or history.input != inputs[call.id]:
            yield f"{_named(call)} was answered, but the database has no such order"
        elif call.payload is not None:
            if all(event.payload != call.payload for event in history.events):
                yield f"{_named(call)} was answered, but its event is not recorded"
        elif not _bears_out(history, call):
            said, end = call.outcome, history.instance
            yield (
                f"{_named(call)} answered {said['state']} at {said['positions']} positions, "
                f"but it ended {end.state} at {end.positions}"
            )


def _bears_out(history: History, call: Call) -> bool:
    """An instance only moves on from a status, and not at all from a finished one."""
    said, end = (call.outcome["state"], call.outcome["positions"]), history.instance
    if said[0] == end.state == "cancelled":
        # A run that was under way may still reach a wait. Only undos are attempted afterwards.
        later = history.positions[said[1] :]
        return said[1] <= end.positions and all(p.kind == "undo" or not p.attempts for p in later)
    if said[0] in FINISHED:
        return said == (end.state, end.positions)
    return call.action != "cancel" and said[1] <= end.positions


def _no_event_twice(records: Records) -> Iterator[str]:
    """A user resends an event that is known not to have arrived, so that one counts too."""
    calls = {(call.id, call.payload): call for call in records.calls}
    for id, history in records.histories.items():
        outcomes = Counter(event.name for event in history.events if event.outcome)
        yield from (f"{id} has {name} {n} times" for name, n in outcomes.items() if n > 1)
        sent = Counter(event.payload for event in history.events if not event.outcome)
        for payload, times in sent.items():
            call = calls.get((id, payload))
            if call is None:
                yield f"{id} has the event {payload!r}, which nobody sent"
            elif times > 1:
                yield f"{_named(call)} is recorded {times} times"
            elif call.error is not None and not call.is_in_doubt:
                yield f"{_named(call)} is recorded, but was said not to be: {call.message}"


def _no_recorded_step_again(records: Records) -> Iterator[str]:
    cut_by_kills = set()
    for left in records.left_by_kills:
        end = records.histories.get(left.id)
        kept = dict(_steps(end)) if end else {}
        for key, step in _steps(left):
            if step.state == "running":
                cut_by_kills.add((key, step.attempts))
            elif step.state == "done" and kept.get(key) != step:
                yield f"{step.name} of {left.id} was recorded at a kill, and changed afterwards"

    seen = {entry.key: entry for entry in records.ledger}
    for history in records.histories.values():
        for key, step in _steps(history):
            name, entry = f"{step.name} of {history.id}", seen.get(key)
            for failure in step.failures:
                was_cut = records.claims or (key, failure.attempt) in cut_by_kills
                if failure.ended_at is None and not was_cut:
                    yield f"{name} was repeated, but no kill cut attempt {failure.attempt}"
            # A result says how often the ledger had seen the key by then.
            # Only an attempt whose worker was paused may get there later than that.
            late = sum(failure.ended_at is None for failure in step.failures if records.claims)
            results = [entry and f"{entry.entry}#{entry.times - n}" for n in range(late + 1)]
            # An undo and the start of a child record none.
            if step.state == "done" and step.kind in ("step", "item") and step.value not in results:
                yield f"{name} recorded {step.value}, but the ledger has {results[0]}"
            if entry and entry.times > len(step.failures) + 1:
                yield f"{name} ran {entry.times} times, after {len(step.failures)} failed attempts"


def _one_key(records: Records) -> Iterator[str]:
    owners = {key: id for id, history in records.histories.items() for key, _ in _steps(history)}
    keys = defaultdict(list)
    for entry in records.ledger:
        if entry.key in owners:
            keys[owners[entry.key], entry.entry].append(entry.key)
        else:
            yield f"{entry.entry} came with {entry.key}, which is the key of no recorded step"
    for (id, text), used in keys.items():
        if len(used) > 1:
            yield f"{text} of {id} came with {' and '.join(used)}"


def _none_stuck(records: Records) -> Iterator[str]:
    for order in records.orders:
        history = records.histories.get(order.id)
        if history is None:
            yield f"{order.id} never began"
        elif history.instance.state not in order.endings:
            yield f"{order.id} is {history.instance.state}, not {' or '.join(order.endings)}"
        elif history.instance.state == "failed" and "not approved" not in (history.error or ""):
            yield f"{order.id} failed for another reason than its deadline: {history.error}"
    ordered = {order.id for order in records.orders}
    for id, history in records.histories.items():
        if history.instance.held:
            yield f"{id} is still held: {history.instance.held}"
        elif history.instance.undoing:
            yield f"{id} is still undoing"
        elif id not in ordered and history.instance.state not in ("completed", "cancelled"):
            yield f"the child {id} is {history.instance.state}"


def _kept_or_undone(records: Records) -> Iterator[str]:
    effects = {entry.key: entry.entry for entry in records.ledger}
    arrivals = {key: number for number, key in enumerate(effects)}
    for id, history in records.histories.items():
        state, steps = history.instance.state, dict(_steps(history))
        had_effect = [key for key, step in steps.items() if step.undoable and key in effects]
        finished = [key for key in had_effect if steps[key].state == "done"]
        if had_effect != finished:
            yield f"{id} is {state}, but a step that had its effect never finished"
        owed = [] if state == "completed" else [UNDO + effects[key] for key in reversed(finished)]
        keys = sorted(steps.keys() & effects.keys(), key=arrivals.__getitem__)
        undone = [effects[key] for key in keys if effects[key].startswith(UNDO)]
        if is_over(history.instance) and undone != owed:
            yield f"{id} is {state} and calls for {owed}, but the ledger has {undone}"


def _children_once(records: Records) -> Iterator[str]:
    ordered = {order.id for order in records.orders}
    parents = {}
    for id, parent in records.histories.items():
        outcomes = {event.name: event for event in parent.events}
        for position in parent.positions:
            if (link := position.child) is None:
                continue
            parents[link.id] = parent.instance.address
            child, told = records.histories.get(link.id), outcomes.get(link.event)
            if child is None and position.state == "done":
                yield f"{id} started {link.id}, but the database has no such child"
            elif child and told and told.outcome != child.instance.state:
                yield f"{id} was told {told.outcome}, but {link.id} is {child.instance.state}"
    for id, history in records.histories.items():
        if id not in ordered and (id not in parents or history.instance.parent != parents[id]):
            yield f"{id} is no order, and no parent has a record of starting it"


def _one_worker(records: Records) -> Iterator[str]:
    """A commit must come from the last claim that had been granted when it was sent."""
    claims = defaultdict(list)
    for claim in sorted(records.claims, key=lambda claim: claim.keepers_time):
        claims[claim.id].append(claim)
    for commit in records.commits:
        tokens = [claim.token for claim in claims[commit.id] if claim.answered_at < commit.sent_at]
        if commit.was_accepted and tokens[-1:] != [commit.token]:
            yield f"{commit.id} took a commit from {commit.token}, after the claims {tokens}"


def _steps(history: History) -> Iterator[tuple[str, Position]]:
    """Each with its key, by R9."""
    for index, position in enumerate(history.positions):
        if position.kind in ("step", "item", "undo", "child"):
            yield f"{history.run_id}-{index}", position


def _named(call: Call) -> str:
    return f"{call.client}'s {call.action} of {call.id}"


INVARIANTS: dict[str, Callable[[Records], Iterator[str]]] = {
    "no acknowledged start, event or cancel is lost": _nothing_lost,
    "no event is recorded twice": _no_event_twice,
    "no recorded step runs again": _no_recorded_step_again,
    "repeats of a step carry one key": _one_key,
    "no instance is stuck": _none_stuck,
    "every effect is kept, or undone once and in reverse order": _kept_or_undone,
    "every child is started once, and its parent is told the truth": _children_once,
    "two workers never commit to one run": _one_worker,
}
