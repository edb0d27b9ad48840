"""Version 1 of the exported history. Every later release must read it."""

from __future__ import annotations

import base64
from collections.abc import Collection
from typing import Any, TypeVar

import attrs

from wkflow import STATES, CallError
from wkflow._core.address import check_address
from wkflow_runner._clock import END_OF_TIME
from wkflow_runner._engine.records import Failure, Kind, Position, PositionState
from wkflow_runner._engine.values import Result, encode_result
from wkflow_runner._errors import HistoryError
from wkflow_runner._history.records import Event, History, Instance

T = TypeVar("T")

_FORMAT = "wkflow-history"
_VERSION = 1

_STATES: dict[Kind, tuple[PositionState, ...]] = {
    "step": ("running", "waiting", "done", "failed", "fatal"),
    "sleep": ("waiting", "done"),
    "event": ("waiting", "done", "timed-out"),
}


def to_json(history: History) -> dict[str, Any]:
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
        "events": [
            {**attrs.asdict(event), "payload": bytes_json(event.payload)}
            for event in history.events
        ],
    }


def _position_json(index: int, position: Position) -> dict[str, Any]:
    result = position.result
    return {
        "position": index,
        **attrs.asdict(position, recurse=False),
        "result": {"json": position.value} if isinstance(result, str) else bytes_json(result),
        "failures": [attrs.asdict(failure) for failure in position.failures],
    }


def bytes_json(data: bytes | None) -> dict[str, str] | None:
    if data is None:
        return None
    try:
        return {"text": data.decode("utf-8")}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode("ascii")}


def from_json(document: object) -> History:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise HistoryError(f'it is not an exported history: "format" is not "{_FORMAT}"')
    top = _Fields(document, "")
    version = top.number("version")
    if version > _VERSION:
        raise HistoryError(
            f"it has version {version}, and this release of wkflow reads up to version "
            f"{_VERSION}: upgrade wkflow"
        )
    listed = top.objects("positions")
    positions = tuple(_position(p, i, i == len(listed) - 1) for i, p in enumerate(listed))
    instance = Instance(
        class_name=top.text("class"),
        id=top.text("id"),
        run_id=top.text("run_id"),
        state=top.one_of("state", STATES),
        created_at=top.number("created_at"),
        updated_at=top.number("updated_at"),
        wake_at=top.optional_number("wake_at"),
        waiting_for=top.optional_text("waiting_for"),
        positions=len(positions),
        crashes=top.number("crashes"),
        last_crash=top.optional_text("last_crash"),
        forked_from=top.optional_text("forked_from"),
        forked_at=top.optional_number("forked_at"),
    )
    try:
        check_address(instance.class_name, instance.id)
    except CallError as error:
        raise HistoryError(error.detail) from None
    events = tuple(
        Event(
            e.text("name"),
            e.data("payload"),
            e.number("received_at"),
            e.optional_number("taken_by"),
        )
        for e in top.objects("events")
    )
    output = top.data("output") if instance.state == "completed" else None
    error_text = top.text("error") if instance.state == "failed" else None
    return History(instance, top.data("input"), output, error_text, positions, events)


def _position(fields: _Fields, index: int, is_last: bool) -> Position:
    if fields.number("position") != index:
        raise fields.wrong("position", str(index))
    kind = fields.one_of("kind", _STATES)
    state = fields.one_of("state", _STATES[kind])
    result: Result | None = None
    if state == "done" and kind != "sleep":
        result = fields.result("result") if kind == "step" else fields.data("result")
    position = Position(
        kind=kind,
        name=fields.text("name"),
        state=state,
        reached_at=fields.number("reached_at"),
        ended_at=fields.optional_number("ended_at"),
        wake_at=fields.optional_number("wake_at"),
        attempts=fields.number("attempts"),
        attempted_at=fields.optional_number("attempted_at"),
        result=result,
        error=(fields.text if state in ("failed", "fatal") else fields.optional_text)("error"),
        failures=tuple(
            Failure(
                f.number("attempt"),
                f.number("started_at"),
                f.optional_number("ended_at"),
                f.text("error"),
            )
            for f in fields.objects("failures")
        ),
    )
    if position.is_pending and not is_last:
        raise fields.wrong("state", "a final state, because other positions follow")
    return position


class _Fields:
    """One JSON object. A wrong field is reported by its path; unknown fields are ignored."""

    def __init__(self, fields: dict[str, Any], path: str) -> None:
        self._fields = fields
        self._path = path

    def wrong(self, name: str, expected: str) -> HistoryError:
        problem = f"must be {expected}" if name in self._fields else "is missing"
        return HistoryError(f"{self._path}{name} {problem}")

    def number(self, name: str) -> int:
        value: Any = self._fields.get(name)
        # Tools that hold numbers as doubles, such as jq, round 2^63-1 up a little.
        if type(value) in (int, float) and 0 <= value <= 2**63 + 1024 and value == int(value):
            return min(int(value), END_OF_TIME)
        raise self.wrong(name, "a whole number from 0 to 2^63-1")

    def optional_number(self, name: str) -> int | None:
        return None if self._fields.get(name) is None else self.number(name)

    def text(self, name: str) -> str:
        value = self._fields.get(name)
        if not isinstance(value, str):
            raise self.wrong(name, "a string")
        return value

    def optional_text(self, name: str) -> str | None:
        return None if self._fields.get(name) is None else self.text(name)

    def one_of(self, name: str, choices: Collection[T]) -> T:
        for choice in choices:
            if self._fields.get(name) == choice:
                return choice
        raise self.wrong(name, f"one of {', '.join(map(str, choices))}")

    def data(self, name: str) -> bytes:
        try:
            match self._fields.get(name):
                case {"text": str(text)}:
                    return text.encode("utf-8")
                case {"base64": str(encoded)}:
                    return base64.b64decode(encoded, validate=True)
        except ValueError:
            pass
        raise self.wrong(name, 'an object with valid "text" or "base64"')

    def result(self, name: str) -> Result:
        match self._fields.get(name):
            case {"json": value}:
                try:
                    return encode_result(value)
                except ValueError as error:
                    raise self.wrong(name, f"a step's result, but {error}") from None
        return self.data(name)

    def objects(self, name: str) -> list[_Fields]:
        items = self._fields.get(name)
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self.wrong(name, "a list of objects")
        return [_Fields(item, f"{self._path}{name}[{i}].") for i, item in enumerate(items)]
