"""A history as lines for people."""

from __future__ import annotations

import json
from collections.abc import Iterator

from wkflow._core.text import format_time
from wkflow_runner._clock import END_OF_TIME
from wkflow_runner._engine.records import Position, Standing
from wkflow_runner._engine.values import quoted
from wkflow_runner._history.records import History, Instance
from wkflow_runner._log import shown


def describe(history: History) -> str:
    return "\n".join(_lines(history))


def describe_state(standing: Standing | Instance) -> str:
    if standing.state != "waiting":
        return standing.state
    if standing.waiting_for is None:
        return f"waiting {_until(standing.wake_at)}"
    return f"waiting for {shown(quoted(standing.waiting_for))} {_until(standing.wake_at)}"


def _lines(history: History) -> Iterator[str]:
    instance = history.instance
    yield f"{shown(instance.address)}: {describe_state(instance)}"
    yield f"  run      {shown(instance.run_id)}"
    yield f"  started  {format_time(instance.created_at)}"
    if instance.forked_from is not None:
        yield f"  fork of  {shown(instance.forked_from)} at position {instance.forked_at}"
    yield f"  input    {_data(history.input)}"
    if history.output is not None:
        yield f"  output   {_data(history.output)}"
    if history.error is not None:
        yield f"  error    {shown(history.error)}"
    if instance.last_crash is not None:
        yield f"  crashes  {instance.crashes} in a row, last {shown(instance.last_crash)}"
    if history.positions:
        yield "  positions"
    for index, position in enumerate(history.positions):
        name = f"{position.kind} {shown(quoted(position.name))}"
        yield f"  {index:>4}  {format_time(position.reached_at)}  {name}: {_progress(position)}"
        for failure in position.failures:
            when = format_time(failure.started_at)
            yield f"        {when}    attempt {failure.attempt}: {shown(failure.error)}"
    if history.events:
        yield "  events"
    for event in history.events:
        taken = "not taken" if event.taken_by is None else f"taken by position {event.taken_by}"
        name = shown(quoted(event.name))
        yield f"        {format_time(event.received_at)}  {name}: {_data(event.payload)}, {taken}"


def _progress(position: Position) -> str:
    if position.state == "waiting":
        return f"waiting {_until(position.wake_at)}"
    if position.state == "running":
        return f"attempt {position.attempts} has not ended"
    if isinstance(position.result, str):
        text = json.dumps(position.value, ensure_ascii=False, separators=(",", ":"))
        return f"done, {shown(text)}"
    if position.result is not None:
        return f"done, {_data(position.result)}"
    return f"{position.state} at {format_time(position.ended_at or 0)}"


def _until(moment: int | None) -> str:
    return "with no time limit" if moment == END_OF_TIME else f"until {format_time(moment or 0)}"


def _data(data: bytes) -> str:
    size = "1 byte" if len(data) == 1 else f"{len(data)} bytes"
    return f"{shown(data)} ({size})" if data else "(empty)"
