"""One instance of any component on the fake runner's host, whose calls go where a test says."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from wkflow import CallError, Request, Transport
from wkflow._core import clock
from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._wasm.context import World
from wkflow_runner._wasm.limits import Budget
from wkflow_runner._wasm.program import load
from wkflow_runner._wasm.sandbox import Sandbox

_CALL_TIMEOUT_S = 30  # The wall clock of a real event (K4).
_DAY_S = 86_400
_UNLIMITED = Budget(_DAY_S * 1000, _DAY_S)


class Call(NamedTuple):
    address: str
    method: str
    path: str
    headers: list[tuple[str, str]]
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


Callee = Callable[[Call], Reply]
"""Serves the import ``call``, or raises `CallError`."""


def guest(
    wasm: Path, callee: Callee, id: str = "o-1", env: Mapping[str, str] | None = None
) -> Sandbox:
    """It has no limit on its time or memory, and no database."""

    def call(address: str, message: Message) -> Response | CallError:
        method, path, body, headers = message
        try:
            reply = callee(Call(address, method, path, list(headers), body))
        except CallError as error:
            return error
        return Response(reply.status, reply.body, tuple(reply.headers))

    world = World(Address("guest", id), lambda calls, _: [call(*c) for c in calls], env=env or {})
    sandbox = Sandbox(load(wasm), world, _UNLIMITED)
    sandbox.store.set_limits(memory_size=2**32)
    return sandbox


def through(transport: Transport) -> Callee:
    """Serve the import by a transport, such as a fake runner."""

    def callee(call: Call) -> Reply:
        deadline = clock.export_deadline(clock.monotonic() + _CALL_TIMEOUT_S)
        answer = transport.call(Request(call.address, call.method, call.path, call.body, deadline))
        headers = [] if answer.retry_after is None else [("retry-after", str(answer.retry_after))]
        return Reply(answer.status, headers, answer.body)

    return callee
