"""Scripted network faults: which request each takes, and what it does to it."""

from __future__ import annotations

import dataclasses
import re
import threading
from collections.abc import Iterable
from typing import Any, cast, get_args

import attrs

from wkflow._core.call import CallError, CallErrorKind
from wkflow._core.clock import monotonic
from wkflow._core.fields import Fields
from wkflow._core.gateway import Reply, reply_for
from wkflow._core.wire import OPERATIONS
from wkflow_runner._testing.request_log import LoggedRequest

MAX_FAULTS = 10_000

# For each kind, what becomes of the connection unless `then` says otherwise.
_KINDS = {
    "pass": "keep",
    "answer": "keep",
    "call-error": "keep",
    "raw": "close",
    "drop": "close",
    "lose-reply": "close",
    "stall": "hold",
}
_ENDINGS = ("keep", "close", "reset", "hold")
_UNFIT_FOR_A_HEADER = re.compile(r"[\r\n\ud800-\udfff]")


@attrs.frozen
class Delivery:
    """How a reply is put on the socket."""

    delay_ms: int
    chunked: bool
    cut_at: int | None
    drip_ms: int
    drip: str
    then: str
    refuse_ms: int | None


@attrs.define
class Fault:
    kind: str
    canned: Reply | bytes | None
    """The reply of a kind that brings its own: a response, or bytes with no meaning."""
    delivery: Delivery
    address: str | None
    operation: str | None
    reused: bool | None
    times: int | None
    for_ms: int | None
    matched: int = 0
    ends_at: float | None = None

    @property
    def makes_call(self) -> bool:
        return self.kind in ("pass", "lose-reply")

    def take(self, request: LoggedRequest) -> bool:
        if (
            self.matched == self.times
            or self.address not in (None, request.address)
            or self.operation not in (None, request.operation)
            or self.reused not in (None, request.reused)
        ):
            return False
        if self.for_ms is not None:
            now = monotonic()
            self.ends_at = self.ends_at or now + self.for_ms / 1000
            if now >= self.ends_at:
                return False
        self.matched += 1
        return True


class FaultScript:
    """The faults of one server, in order. Safe from any thread."""

    def __init__(self) -> None:
        self._faults: list[Fault] = []
        self._lock = threading.Lock()

    def add(self, descriptions: Iterable[object]) -> None:
        """Add all of them, or none."""
        faults = []
        for index, description in enumerate(descriptions):
            try:
                faults.append(_parse(Fields(description, "a fault")))
            except ValueError as problem:
                raise ValueError(f"fault {index}: {problem}") from None
        with self._lock:
            if len(self._faults) + len(faults) > MAX_FAULTS:
                raise ValueError(f"a server holds at most {MAX_FAULTS} faults: clear them first")
            self._faults += faults

    def take(self, request: LoggedRequest) -> Fault | None:
        """The first fault that fits the request and is not used up."""
        if not self._faults:
            return None
        with self._lock:
            return next((fault for fault in self._faults if fault.take(request)), None)

    def clear(self, address: str | None = None) -> None:
        with self._lock:
            self._faults = [f for f in self._faults if address not in (None, f.address)]

    def to_json(self) -> list[dict[str, Any]]:
        with self._lock:
            return [
                {"kind": f.kind, "address": f.address, "times": f.times, "matched": f.matched}
                for f in self._faults
            ]


def _parse(fields: Fields) -> Fault:
    kind: str = fields.choice("kind", _KINDS)
    for_ms = fields.integer("for_ms", None, least=1)
    cut_at = fields.integer("cut_at", None)
    fault = Fault(
        kind=kind,
        canned=_canned(kind, fields),
        delivery=Delivery(
            delay_ms=fields.integer("delay_ms", 0),
            chunked=fields.flag("chunked", False),
            cut_at=cut_at,
            drip_ms=fields.integer("drip_ms", 0),
            drip=fields.choice("drip", ("body", "head"), "body"),
            then=fields.choice("then", _ENDINGS, _KINDS[kind] if cut_at is None else "close"),
            refuse_ms=fields.integer("refuse_ms", None),
        ),
        address=fields.text("address", None),
        operation=fields.choice("operation", OPERATIONS.values(), None),
        reused=fields.flag("reused", None),
        times=fields.times(1 if for_ms is None else None),
        for_ms=for_ms,
    )
    fields.finish()
    return fault


def _canned(kind: str, fields: Fields) -> Reply | bytes | None:
    if kind == "raw":
        return fields.data("body")
    if kind == "call-error":
        error = cast(CallErrorKind, fields.choice("error", get_args(CallErrorKind)))
        return dataclasses.replace(reply_for(CallError(error)), body=fields.data("body", b""))
    if kind == "answer":
        headers = tuple(_header(pair) for pair in fields.array("headers", []))
        return Reply(
            fields.integer("status", least=100, most=999), headers, fields.data("body", b"")
        )
    return None


def _header(pair: object) -> tuple[str, str]:
    match pair:
        case [str(name), str(value)] if not _UNFIT_FOR_A_HEADER.search(name + value):
            return name, value
    raise ValueError('"headers" must be [name, value] pairs of strings, with no line breaks')
