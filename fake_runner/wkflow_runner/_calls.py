"""An instance's side of the four operations (R1 to R5), and the status frame that it writes."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from wkflow import Answer, CallError, Request
from wkflow._core import wire
from wkflow._core.address import check_address, check_sizes
from wkflow_runner._engine.conclusion import cancelled
from wkflow_runner._engine.records import FINISHED, Standing
from wkflow_runner._errors import DatabaseError
from wkflow_runner._log import log, shown
from wkflow_runner._mocks import Operation
from wkflow_runner._runs import Runs, log_change
from wkflow_runner._store.store import Store

_ROUTES: dict[tuple[str, str], Operation] = {
    wire.START: "start",
    wire.STATUS: "status",
    wire.EVENT: "event",
    wire.CANCEL: "cancel",
}
_NAME_PARAMETER = re.compile(r"(?:^|&)name=([^&]*)")
_HEX = re.compile(r"[0-9a-fA-F]*")

_NOT_A_PATH = Answer(404, b"not a workflow path\n")
_UNKNOWN = Answer(404, b"no such workflow instance\n")
_NO_NAME = Answer(400, b"event name missing\n")
_FINISHED = Answer(409, b"the workflow instance has finished\n")
_RECORDED = Answer(200)

_u32 = struct.Struct(">I").pack
_u64 = struct.Struct(">Q").pack


class Call(NamedTuple):
    address: str
    operation: Operation
    body: bytes
    event_name: str = ""


class Calls:
    def __init__(self, store: Store, runs: Runs, wake: Callable[[str, int], None]) -> None:
        self._store = store
        self._runs = runs
        self._wake = wake

    def admit(self, request: Request) -> Call | Answer:
        """Check a request as a host would, and answer it if that takes no instance."""
        address = request.address
        class_name, _, id = address.partition("/")
        check_address(class_name, id)
        path, _, query = request.path.partition("?")
        operation = _ROUTES.get((request.method, path))
        name = _event_name(query) if operation == "event" else b""
        check_sizes(request.body, name or b"")
        if class_name not in self._runs.configs:
            raise CallError("invalid-address", "no such actor class")
        if address == self._runs.current():
            raise CallError("reentrant")
        if operation is None:
            return _NOT_A_PATH
        try:
            return (
                _NO_NAME if name is None else Call(address, operation, request.body, name.decode())
            )
        except UnicodeDecodeError:
            return _NO_NAME

    def answer(self, call: Call) -> Answer:
        """The caller holds the instance's turn."""
        self._runs.mocks._check_present(call.address)
        answer = self._answer(call)
        self._runs.mocks._check_reply(call.address, call.operation)
        return answer

    def _answer(self, call: Call) -> Answer:
        address, now = call.address, self._runs.now()
        row = self._store.find(address)
        if row is None:
            return self._start(address, call.body, now) if call.operation == "start" else _UNKNOWN
        standing = row.standing
        if call.operation == "event":
            if standing.state in FINISHED:
                return _FINISHED
            try:
                self._store.add_event(row, call.event_name, call.body, now)
            finally:  # Ctrl-C may follow the commit. A run with nothing due does nothing.
                self._wake(address, now)
            return _RECORDED
        if call.operation == "cancel" and standing.state not in FINISHED:
            standing = cancelled(self._runs.configs[address.partition("/")[0]], now)
            self._store.finish(row, standing, now)
            log_change(address, row.standing, standing)
            self._wake(address, standing.due_at)
        return Answer(200, status_frame(standing, row.positions))

    def _start(self, address: str, input: bytes, now: int) -> Answer:
        try:
            standing = self._store.create(address, new_run_id(), input, now).standing
        finally:
            self._wake(address, now)
        log_change(address, None, standing)
        return Answer(200, status_frame(standing, 0))


def new_run_id() -> str:
    return os.urandom(16).hex()


def database_failure(address: str, error: DatabaseError) -> Answer:
    """R17's answer."""
    log.error("%s: %s", shown(address), error)
    return Answer(500, f"{error}\n".encode())


def status_frame(standing: Standing, positions: int) -> bytes:
    """S1 to S6."""
    state = standing.state.encode()
    names = (standing.waiting_for or "").encode()
    output = standing.output or b""
    error = (standing.error or "").encode()
    return b"".join((
        _u32(len(state)), state,
        _u64(standing.wake_at or 0),
        _u32(len(names)), names,
        _u64(standing.output is not None), _u32(len(output)), output,
        _u32(len(error)), error,
        _u64(positions),
    ))  # fmt: skip


def _event_name(query: str) -> bytes | None:
    found = _NAME_PARAMETER.search(query)
    # bytes.fromhex alone would let spaces through.
    if found is None or len(found[1]) % 2 or not _HEX.fullmatch(found[1]):
        return None
    return bytes.fromhex(found[1])
