"""A history as lines for people."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from wkflow._core.text import format_time
from wkflow_runner._engine.attempts import must_finish
from wkflow_runner._engine.records import FINISHED, Crash, Failure, Position
from wkflow_runner._engine.values import quoted
from wkflow_runner._history.records import Contents, Instance
from wkflow_runner._log import describe_names, describe_state, escape_for_log, until

_INDENT = " " * 8


def describe(history: Contents) -> str:
    return "\n".join(_lines(history))


def _state(instance: Instance) -> str:
    """With what the status does not tell."""
    notes = ["undoing"] if instance.undoing else []
    if instance.retry_at is not None:
        notes.append(f"retrying at {format_time(instance.retry_at)}")
    return ", ".join([describe_state(instance), *notes])


def _lines(history: Contents) -> Iterator[str]:
    instance = history.instance
    yield f"{escape_for_log(instance.address)}: {_state(instance)}"
    yield f"  run      {escape_for_log(instance.run_id)}"
    yield f"  started  {format_time(instance.created_at)}"
    if instance.restarts:
        yield f"  restarts {instance.restarts}"
    if instance.parent is not None:
        yield f"  child of {escape_for_log(instance.parent)}"
    if instance.forked_from is not None:
        yield f"  fork of  {escape_for_log(instance.forked_from)} at position {instance.forked_at}"
    yield f"  input    {_data(history.input)}"
    if history.output is not None:
        yield f"  output   {_data(history.output)}"
    if history.error is not None:
        yield f"  error    {escape_for_log(history.error)}"
    if history.progress is not None:
        yield f"  progress {_data(history.progress)}"
    if history.cause is not None:
        yield f"  cause    {format_time(history.cause.at)}  {_exception(history.cause)}"
    if instance.cancelled_at is not None:
        yield f"  cancelled {format_time(instance.cancelled_at)}"
    if instance.last_crash is not None:
        yield f"  crashes  {instance.crashes} in a row, last {escape_for_log(instance.last_crash)}"
    links = (position.child for position in history.positions if position.child)
    children = {c.event: escape_for_log(f"{c.class_name}/{c.id}") for c in links}
    yield from _positions(instance, history.positions, children)
    if history.crash_log:
        yield "  runs that raised outside any step"
    for crash in history.crash_log:
        yield f"{_INDENT}{format_time(crash.at)}  {_exception(crash)}"
        if crash is history.crash_log[-1]:
            yield from _traceback(crash)
    if history.events:
        yield "  events"
    for event in history.events:
        taken = "not taken" if event.taken_by is None else f"taken by position {event.taken_by}"
        what = f"{escape_for_log(quoted(event.name))}: {_data(event.payload)}"
        if event.name in children:
            what = f"outcome of {children[event.name]}: {_child_outcome(event.payload)}"
        yield f"{_INDENT}{format_time(event.received_at)}  {what}, {taken}"


def _positions(
    instance: Instance, positions: tuple[Position, ...], children: Mapping[str, str]
) -> Iterator[str]:
    if positions:
        yield "  positions"
    first_item = 0
    for index, position in enumerate(positions):
        title, outcome = _title(position, index - first_item), _outcome_of(position, children)
        if position.is_pending and not _goes_on(position, instance):
            outcome = "abandoned"
        if position.kind == "map":
            first_item = index + 1
            items = positions[first_item : first_item + position.value]
            done = sum(item.kind == "item" and item.state == "done" for item in items)
            outcome = f"{done} of {position.value} done"
        if position.state == "done" and position.attempts > len(position.failures) + 1:
            title += f" ({position.attempts} attempts)"  # WasmKeep's runner keeps no failures.
        yield f"  {index:>4}  {_time(position.reached_at)}  {title}: {outcome}"
        for failure in position.failures:
            when = _time(failure.started_at)
            yield f"{_INDENT}{when}    attempt {failure.attempt}: {_exception(failure)}"
        if position.failures and position.state != "done":
            yield from _traceback(position.failures[-1])


def _goes_on(position: Position, instance: Instance) -> bool:
    if instance.undoing:
        return position.kind == "undo" or position.is_clean_up or must_finish(position)
    return instance.state not in FINISHED


def _title(position: Position, item: int) -> str:
    name = escape_for_log(quoted(position.name))
    if position.child:
        detached = " (detached)" if position.child.detached else ""
        return f"child {escape_for_log(f'{position.name}/{position.child.id}')}{detached}"
    titles = {
        "item": f"  item {item} of {name}",
        "undo": f"undo of {name} at position {position.undoes}",
        "any": f"first of {describe_names(position.name)}",
        "join": f"wait for {escape_for_log(position.name)}",
        "cancel": f"cancel {escape_for_log(position.name)}",
        "value": escape_for_log(position.name),
    }
    return titles.get(position.kind, f"{position.kind} {name}")


def _outcome_of(position: Position, children: Mapping[str, str]) -> str:
    if position.state == "waiting":
        if position.unrecorded_by is not None:
            return "its result could not be recorded"
        if position.kind == "step" and not position.attempts:
            return "not begun"
        if position.attempts:
            return f"next try at {format_time(position.wake_at or 0)}"
        return f"waiting {until(position.wake_at or 0)}"
    if position.state == "running":
        return f"attempt {position.attempts} has not ended"
    if position.source is not None and position.source in children:
        return f"{children[position.source]} {_child_outcome(position.value)}"
    if position.source is not None:
        return f"got {escape_for_log(quoted(position.source))}, {_data(position.value)}"
    if position.result is None or position.kind in ("child", "undo"):
        when = "" if position.ended_at is None else f" at {format_time(position.ended_at)}"
        return position.state + when
    if isinstance(position.result, bytes):
        return f"done, {_data(position.result)}"
    text = json.dumps(position.value, ensure_ascii=False, separators=(",", ":"))
    return f"done, {escape_for_log(text)}"


def _time(moment: int | None) -> str:
    return "" if moment is None else format_time(moment)


def _exception(failure: Failure | Crash) -> str:
    kind = "" if failure.error_type in (None, failure.error) else f"{failure.error_type}: "
    place = f" ({escape_for_log(failure.place)})" if failure.place else ""
    return escape_for_log(kind + failure.error) + place


def _traceback(failure: Failure | Crash) -> Iterator[str]:
    if failure.traceback and failure.place:
        yield from (
            f"{_INDENT}  | {escape_for_log(line)}" for line in failure.traceback.split("\n")
        )


def _child_outcome(payload: bytes) -> str:
    state, _, rest = payload.partition(b"\n")
    return f"{escape_for_log(state)}, {_data(rest)}" if rest else escape_for_log(state)


def _data(data: bytes) -> str:
    size = "1 byte" if len(data) == 1 else f"{len(data)} bytes"
    return f"{escape_for_log(data)} ({size})" if data else "(empty)"
