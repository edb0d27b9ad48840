"""The rules of a call from a component, and the headers that the host gives a request."""

from __future__ import annotations

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TypeAlias
from urllib.parse import quote

from wkflow._core.address import MAX_BODY_BYTES, Address, check_address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._host.host import Host
from wkflow_runner._wasm import limits
from wkflow_runner._wasm.component import FromOutside
from wkflow_runner._wasm.wasi_http import BAD_IN_VALUE, TOKEN

Call: TypeAlias = Callable[[Address, Message, float], Response]

TENANT = "local"
FRONT = Address("_front", "main")

_ACTORS_ON_A_STACK = 4  # Each may take 512 KiB of its thread's.
_BAD_IN_PATH = re.compile(r'[\x00-\x20\x7f"<>]')


def with_host_headers(message: Message, address: Address, chain: tuple[Address, ...]) -> Message:
    """The message as the actor gets it. ``chain`` ends with that actor."""
    headers = [header for header in message.headers if not header[0].startswith("x-wasmkeep-")]
    headers.append(("x-wasmkeep-actor", _in_header(address)))
    if not isinstance(message, FromOutside):
        headers.append(("x-wasmkeep-caller", _in_header(chain[-2] if len(chain) > 1 else FRONT)))
    return Message(message.method, message.path, message.body, tuple(headers))


def call_all(
    host: Host, call: Call, calls: list[tuple[str, Message]], deadline: float
) -> list[Response | CallError]:
    """On the manual clock the calls are made in order, so that a test repeats."""
    depth = len(host.chain())

    def make(target: str, message: Message) -> Response | CallError:
        address = Address.split(target)
        try:
            check_address(*address)
            if depth >= limits.CALL_DEPTH:
                raise CallError("failed", f"the call chain is past the limit of {depth} actors")
            if monotonic() > deadline:
                raise CallError("timeout")
            outcome: Response | CallError = call(address, _checked(message), deadline)
        except CallError as error:
            outcome = error
        return outcome if monotonic() <= deadline else CallError("timeout")

    at_once = 1 if host.is_manual else max(len(calls), 1)
    if at_once == 1 and (depth + 1) % _ACTORS_ON_A_STACK:
        return [make(*one) for one in calls]
    with host.may_block(), ThreadPoolExecutor(at_once, "wkflow-call") as threads:
        pending = [threads.submit(copy_context().run, partial(make, *one)) for one in calls]
    return [one.result() for one in pending]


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
