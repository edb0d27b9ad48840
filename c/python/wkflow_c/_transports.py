"""Transports as C wants them: libcurl's, and any that is written in Python."""

from __future__ import annotations

from collections.abc import Callable
from types import TracebackType
from typing import Any

from _wkflow_c import ffi, lib
from wkflow import CallError, Request, Transport
from wkflow._core import clock
from wkflow_c._values import bytes_of, c_bytes, c_string, message_of

_OUTCOMES = {
    "invalid-address": lib.WK_WORKFLOW_CALL_INVALID_ADDRESS,
    "reentrant": lib.WK_WORKFLOW_CALL_REENTRANT,
    "too-large": lib.WK_WORKFLOW_CALL_TOO_LARGE,
    "timeout": lib.WK_WORKFLOW_CALL_TIMEOUT,
}


def open_http(url: bytes | None, token: bytes | None, ca_file: bytes | None, retries: int) -> Any:
    """A `wk_workflow_transport *` that closes once nothing refers to it."""
    strings = {"url": c_string(url), "token": c_string(token), "ca_file": c_string(ca_file)}
    attempts = min(retries + 1, 2**32 - 1)
    options = ffi.new("wk_workflow_http_options *", {**strings, "attempts": attempts})
    transport, error = ffi.new("wk_workflow_transport *"), ffi.new("wk_workflow_error *")
    if not lib.wk_workflow_http_open(options, transport, error):
        raise ValueError(message_of(error))
    return ffi.gc(transport, lib.wk_workflow_http_close)


class Callback:
    """Python code as the transport of one operation.

    An exception cannot pass through C. It is kept in `raised`, and from then on C gets a zeroed
    answer, which ends any operation.
    """

    def __init__(self, call: Callable[[Any, Any], object]) -> None:
        self._call = call
        self._body: object = None
        self.raised: BaseException | None = None

    def __call__(self, request: Any, answer: Any) -> None:
        if self.raised is None:
            self._body = self._call(request, answer)  # C reads it after this returns.


def call_transport(transport: Transport, request: Any, answer: Any) -> object:
    """Make C's call over a Python transport. Returns what `answer.body` points to."""
    address, method, path = (
        ffi.string(string).decode() for string in (request.address, request.method, request.path)
    )
    deadline = clock.export_deadline(clock.monotonic() + request.timeout_ms / 1000)
    try:
        answered = transport.call(Request(address, method, path, bytes_of(request.body), deadline))
    except CallError as error:
        answer.body = body = c_bytes(error.detail.encode("utf-8", "surrogatepass"))
        answer.outcome = _OUTCOMES.get(error.kind, lib.WK_WORKFLOW_CALL_FAILED)
        answer.undelivered = error.undelivered
        answer.permanent = not error.transient
    else:
        answer.body = body = c_bytes(answered.body)
        answer.status = answered.status
        answer.has_retry_after = answered.retry_after is not None
    return body


def _call_python(user: Any, request: Any, answer: Any) -> None:
    ffi.from_handle(user)(request, answer)


def _keep_exception(_: object, exception: BaseException, traceback: TracebackType) -> None:
    # Not a try block in the callback: a signal's handler can raise before its first line.
    ffi.from_handle(traceback.tb_frame.f_locals["user"]).raised = exception


ffi.def_extern("call_python", onerror=_keep_exception)(_call_python)
