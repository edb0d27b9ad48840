"""The rules of a call from a component, and the headers that the host gives a request."""

from __future__ import annotations

import contextvars
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Protocol
from urllib.parse import quote

from wkflow._core.address import MAX_BODY_BYTES, Address, check_address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._actors.wasm import limits
from wkflow_runner._actors.wasm.wasi_http import BAD_IN_VALUE, TOKEN

TENANT = "local"
FRONT = Address("_front", "main")

_BAD_IN_PATH = re.compile(r'[\x00-\x20\x7f"<>]')


class Host(Protocol):
    """The part of the runner's host that components need."""

    @property
    def is_manual(self) -> bool: ...

    def now(self) -> int: ...

    def wake(self, address: Address, due_at: int, /) -> None: ...

    def call(self, address: Address, message: Message, deadline: float, /) -> Response: ...

    def chain(self) -> tuple[Address, ...]: ...

    def may_block(self) -> AbstractContextManager[None]: ...


class FromOutside(Message):
    """A request to ``/actor/``, which has no caller."""


def stamped(message: Message, address: Address, chain: tuple[Address, ...]) -> Message:
    """The message as the actor gets it. ``chain`` ends with that actor."""
    headers = [header for header in message.headers if not header[0].startswith("x-wasmkeep-")]
    headers.append(("x-wasmkeep-actor", _in_header(address)))
    if not isinstance(message, FromOutside):
        headers.append(("x-wasmkeep-caller", _in_header(chain[-2] if len(chain) > 1 else FRONT)))
    return Message(message.method, message.path, message.body, tuple(headers))


def call_all(
    host: Host, calls: list[tuple[str, Message]], deadline: float
) -> list[Response | CallError]:
    """On the manual clock the calls are made in order, so that a test repeats."""
    if len(calls) < 2 or host.is_manual:
        return [_call(host, address, message, deadline) for address, message in calls]
    with ThreadPoolExecutor(len(calls), "wkflow-call") as threads:
        pending = [
            threads.submit(contextvars.copy_context().run, _call, host, address, message, deadline)
            for address, message in calls
        ]
    return [call.result() for call in pending]


def _call(host: Host, target: str, message: Message, deadline: float) -> Response | CallError:
    address = Address.split(target)
    try:
        check_address(*address)
        message = _checked(message)
        if len(host.chain()) >= limits.CALL_DEPTH:
            raise CallError("failed", f"the call chain is past the limit of {limits.CALL_DEPTH}")
        return host.call(address, message, deadline)
    except CallError as error:
        return error


def _checked(message: Message) -> Message:
    method, path, body, headers = message
    path = path.partition("#")[0]
    header_bytes = sum(len(name) + len(value.encode()) for name, value in headers)
    if (
        len(body) > MAX_BODY_BYTES
        or len(headers) > limits.CALL_HEADERS
        or header_bytes > limits.CALL_HEADER_BYTES
    ):
        raise CallError("too-large")
    if not TOKEN.fullmatch(method):
        problem = "invalid HTTP method"
    elif not path.startswith("/"):
        problem = "the path must begin with /"
    elif _BAD_IN_PATH.search(path):
        problem = "invalid uri character"
    elif any(not TOKEN.fullmatch(n) or BAD_IN_VALUE.search(v.encode()) for n, v in headers):
        problem = "invalid header"
    else:
        return Message(method, path, body, tuple((name.lower(), v) for name, v in headers))
    raise CallError("failed", f"invalid request: {problem}")


def _in_header(address: Address) -> str:
    return f"{TENANT}/{address.class_name}/{quote(address.id, safe='')}"
