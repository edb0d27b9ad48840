"""The exported history. Each version only adds to the one before, and every one is read."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any, TypeVar, cast

from wkflow._core.address import check_address
from wkflow._core.call import CallError
from wkflow._core.fields import Fields
from wkflow._core.wire import STATES
from wkflow_runner._engine.records import ChildLink, Crash, Failure, Kind, Position, PositionState
from wkflow_runner._engine.values import Result, encode_result
from wkflow_runner._errors import HistoryError
from wkflow_runner._history.records import Contents, Event, Instance, preview

C = TypeVar("C", bound=Contents)
Json = dict[str, Any]

_FORMAT = "wkflow-history"
_VERSION = 3

_ATTEMPTED = ("running", "waiting", "done", "failed", "fatal")
_AWAITED = ("waiting", "done", "timed-out")
_STATES = {
    "sleep": ("waiting", "done"),
    **dict.fromkeys(("step", "item", "undo", "child"), _ATTEMPTED),
    **dict.fromkeys(("event", "any", "join"), _AWAITED),
    **dict.fromkeys(("map", "cancel", "value", "patch"), ("done",)),
}
_WITH_NO_RESULT = ("sleep", "cancel", "patch")
# The fields of a position that are left out while they have their default, and how each is read.
_RARE_FIELDS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("undoable", "is_clean_up", "must_finish"), Fields.flag),
    **dict.fromkeys(("undoes", "gathered_at"), Fields.number),
    **dict.fromkeys(("attempts_before", "awaited_children"), Fields.number),
    **dict.fromkeys(("error_type", "source", "unrecorded_by", "captured"), Fields.text),
    **dict.fromkeys(("awaited_child", "ignored", "ignored_input"), Fields.text),
}
_DEFAULTS = Position._field_defaults


def to_json(history: Contents) -> Json:
    summary = history.instance.to_json()
    del summary["positions"]
    return {
        "format": _FORMAT,
        "version": _VERSION,
        **summary,
        "input": bytes_json(history.input),
        "output": bytes_json(history.output),
        "error": history.error,
        "positions": [_position_json(*numbered) for numbered in enumerate(history.positions)],
        "events": [_event_json(event) for event in history.events],
        "crash_log": [crash._asdict() for crash in history.crash_log],
        "cause": history.cause and history.cause._asdict(),
        "progress": bytes_json(history.progress),
    }


def bytes_json(data: bytes | None) -> dict[str, str] | None:
    if data is None:
        return None
    try:
        return {"text": data.decode("utf-8")}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode("ascii")}


def _position_json(index: int, p: Position) -> Json:
    return {
        "position": index,
        "kind": p.kind,
        "name": p.name,
        "state": p.state,
        "reached_at": p.reached_at,
        "ended_at": p.ended_at,
        "wake_at": p.wake_at,
        "attempts": p.attempts,
        "attempted_at": p.attempted_at,
        "result": {"json": p.value} if isinstance(p.result, str) else bytes_json(p.result),
        "error": p.error,
        "failures": [_failure_json(failure) for failure in p.failures],
        **{name: getattr(p, name) for name in _RARE_FIELDS if getattr(p, name) != _DEFAULTS[name]},
        **_in_use(child=p.child and _child_json(p.child)),
    }


def _failure_json(f: Failure) -> Json:
    times = {"started_at": f.started_at, "ended_at": f.ended_at}
    origin = _in_use(error_type=f.error_type, place=f.place, traceback=f.traceback)
    return {"attempt": f.attempt, **times, "error": f.error, **origin}


def _event_json(event: Event) -> Json:
    return {
        "name": event.name,
        "payload": bytes_json(event.payload),
        "received_at": event.received_at,
        "taken_by": event.taken_by,
        **_in_use(outcome=event.outcome),
    }


def _child_json(c: ChildLink) -> Json:
    return {"class": c.class_name, "id": c.id, "event": c.event, "detached": c.detached}


def _in_use(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


class _Fields(Fields):
    def error(self, problem: str) -> Exception:
        return HistoryError(problem.replace('"', "", 2))  # The field's path comes first.

    def origin(self) -> tuple[str | None, str | None, str | None]:
        return self.text("error_type", None), self.text("place", None), self.text("traceback", None)


def from_json(document: object, make: type[C]) -> C:
    """Unknown fields are ignored."""
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise HistoryError(f'it is not an exported history: "format" is not "{_FORMAT}"')
    top = _Fields(document, "a history")
    version: int = top.number("version")
    if version > _VERSION:
        raise HistoryError(
            f"it has version {version}, and this release of wkflow reads up to version "
            f"{_VERSION}: upgrade wkflow"
        )
    listed = top.each_nested("positions")
    positions = tuple(_position(fields, index) for index, fields in enumerate(listed))
    for fields, position, following in zip(listed, positions, positions[1:], strict=False):
        is_in_a_group = position.kind == "item" or position.gathered_at is not None
        was_abandoned = following.kind == "undo" or following.is_clean_up
        if position.is_pending and not (is_in_a_group or was_abandoned):
            raise fields.wrong("state", "a final state, because other positions follow")
    error = top.text("error") if top.peek("state") == "failed" else top.text("error", None)
    progress = None if top.peek("progress") is None else top.data("progress")
    instance = _instance(top, len(positions), error, progress)
    events = tuple(
        Event(
            e.text("name"), e.data("payload"), e.number("received_at"), e.number("taken_by", None)
        )
        for e in top.each_nested("events")
    )
    crashes = tuple(map(_crash, top.each_nested("crash_log", [])))
    cause = None if top.peek("cause") is None else _crash(top.nested("cause"))
    output = top.data("output") if instance.state == "completed" else None
    input = top.data("input")
    return make(instance, input, output, error, positions, events, crashes, cause, progress)


def _crash(c: _Fields) -> Crash:
    return Crash(c.number("at"), c.text("error"), *c.origin())


def _instance(top: _Fields, positions: int, error: str | None, progress: bytes | None) -> Instance:
    instance = Instance(
        class_name=top.text("class"),
        id=top.text("id"),
        run_id=top.text("run_id"),
        state=top.choice("state", STATES),
        created_at=top.number("created_at"),
        updated_at=top.number("updated_at"),
        wake_at=top.number("wake_at", None),
        waiting_for=top.text("waiting_for", None),
        positions=positions,
        crashes=top.number("crashes"),
        last_crash=top.text("last_crash", None),
        forked_from=top.text("forked_from", None),
        forked_at=top.number("forked_at", None),
        retry_at=top.number("retry_at", None),
        undoing=top.flag("undoing", False),
        waiting_for_children=top.flag("waiting_for_children", False),
        parent=top.text("parent", None),
        restarts=top.number("restarts", 0),
        restarted_at=top.number("restarted_at", None),
        cancelled_at=top.number("cancelled_at", None),
        expires_at=top.number("expires_at", None),
        error=preview(error),
        progress=preview(progress),
    )
    try:
        check_address(instance.class_name, instance.id)
    except CallError as error:
        raise HistoryError(error.detail) from None
    return instance


def _position(fields: _Fields, index: int) -> Position:
    if fields.number("position") != index:
        raise fields.wrong("position", str(index))
    kind: str = fields.choice("kind", _STATES)
    state: str = fields.choice("state", _STATES[kind])
    has_result = state == "done" and kind not in _WITH_NO_RESULT
    return Position(
        kind=cast("Kind", kind),
        name=fields.text("name"),
        state=cast("PositionState", state),
        reached_at=fields.number("reached_at", None),
        ended_at=fields.number("ended_at", None),
        wake_at=fields.number("wake_at", None),
        attempts=fields.number("attempts"),
        attempted_at=fields.number("attempted_at", None),
        result=_result(fields, is_payload=_STATES[kind] is _AWAITED) if has_result else None,
        error=fields.text("error") if state in ("failed", "fatal") else fields.text("error", None),
        failures=tuple(_failure(failure) for failure in fields.each_nested("failures")),
        child=_child(fields.nested("child")) if kind == "child" else None,
        **{name: read(fields, name, _DEFAULTS[name]) for name, read in _RARE_FIELDS.items()},
    )


def _failure(f: _Fields) -> Failure:
    times = (f.number("started_at", None), f.number("ended_at", None))
    return Failure(f.number("attempt"), *times, f.text("error"), *f.origin())


def _child(c: _Fields) -> ChildLink:
    return ChildLink(c.text("class"), c.text("id"), c.text("event"), c.flag("detached", False))


def _result(fields: _Fields, is_payload: bool) -> Result:
    match fields.peek("result"):
        case {"json": value} if not is_payload:
            try:
                return encode_result(value)
            except ValueError as error:
                raise fields.wrong("result", f"a step's result, but {error}") from None
    return fields.data("result")
