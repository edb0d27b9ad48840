"""``wasi:http/outgoing-handler``: the requests that a guest makes."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from wkflow_runner._wasm.context import Context
from wkflow_runner._wasm.limits import REQUESTS_AT_ONCE
from wkflow_runner._wasm.outbound import OutboundRequest, Outcome, Timeouts
from wkflow_runner._wasm.wasi_http import TOKEN, Incoming, Outgoing, method_case
from wkflow_runner._wasm.wasi_io import ERR, OK, Case, Pollable, Resource

_AUTHORITY = re.compile(r"([A-Za-z0-9._~-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")
_PATH = re.compile(r"([/?][^\x00-\x20\x7f<>]*)?")


class OutgoingRequest(Outgoing):
    wrong_length = "HTTP-request-body-size"
    verb = "GET"
    target: str | None = None
    protocol: Case | None = None
    server: str | None = None

    def method(self) -> Case:
        return method_case(self.verb)

    def set_method(self, method: Case) -> Case:
        verb = method[1] if method[0] == "other" else method[0].upper()
        return self._set("verb", verb, TOKEN)

    def path_with_query(self) -> str | None:
        return self.target

    def set_path_with_query(self, path: str | None) -> Case:
        return self._set("target", path, _PATH)

    def scheme(self) -> Case | None:
        return self.protocol

    def set_scheme(self, scheme: Case | None) -> Case:
        self.protocol = scheme
        return OK

    def authority(self) -> str | None:
        return self.server

    def set_authority(self, authority: str | None) -> Case:
        return self._set("server", authority, _AUTHORITY)

    def _set(self, field: str, value: str | None, form: re.Pattern[str]) -> Case:
        if value is not None and not form.fullmatch(value):
            return ERR
        setattr(self, field, value)
        return OK


class RequestOptions(Resource):
    """Times are in nanoseconds."""

    connect: int | None = None
    first_byte: int | None = None
    between_bytes: int | None = None

    def connect_timeout(self) -> int | None:
        return self.connect

    def set_connect_timeout(self, ns: int | None) -> Case:
        self.connect = ns
        return OK

    def first_byte_timeout(self) -> int | None:
        return self.first_byte

    def set_first_byte_timeout(self, ns: int | None) -> Case:
        self.first_byte = ns
        return OK

    def between_bytes_timeout(self) -> int | None:
        return self.between_bytes

    def set_between_bytes_timeout(self, ns: int | None) -> Case:
        self.between_bytes = ns
        return OK


class IncomingResponse(Incoming):
    def __init__(self, outcome: Outcome) -> None:
        error = (outcome.error, None) if outcome.error else None
        super().__init__(outcome.headers, io.BytesIO(outcome.body).read, error)
        self._status = outcome.status

    def status(self) -> int:
        return self._status


class FutureIncomingResponse(Resource):
    outcome: Outcome | None = None
    _taken = False

    def subscribe(self) -> Pollable:
        return Pollable(self, lambda: self.outcome is not None)

    def get(self) -> Case | None:
        if self.outcome is None:
            return None
        taken, self._taken = self._taken, True
        if taken:
            return ERR
        if self.outcome.status:
            return "ok", ("ok", IncomingResponse(self.outcome))
        payload = (None, None) if self.outcome.error == "DNS-error" else None
        return "ok", ("err", (self.outcome.error, payload))


def handle(context: Context, request: OutgoingRequest, options: RequestOptions | None) -> Case:
    """The request leaves once its body is finished."""
    scheme = (request.protocol or ("HTTPS", None))[0].lower()
    if scheme == "other":
        return "err", ("HTTP-protocol-error", None)
    if request.server is None:
        return "err", ("HTTP-request-URI-invalid", None)
    if len(context.requests) >= REQUESTS_AT_ONCE:
        return "err", ("connection-limit-reached", None)
    path = (request.target or "").partition("#")[0]
    url = f"{scheme}://{request.server}{'' if path.startswith('/') else '/'}{path}"
    response, body = FutureIncomingResponse(), request.contents
    context.requests.add(response)

    def arrive(outcome: Outcome) -> None:
        response.outcome = outcome
        context.requests.discard(response)
        context.woken.set()

    def send() -> None:
        if body and not body.is_whole:
            arrive(Outcome(error="HTTP-protocol-error"))
            return
        data = bytes(body.data) if body else b""
        sent = OutboundRequest(
            str(context.world.address), request.verb, url, request.sent_headers, data
        )
        pending: Future[Outcome] = context.world.fetch(sent, _timeouts(context, options))
        pending.add_done_callback(lambda done: arrive(done.result()))

    if body and body.is_whole is None:
        body.on_end = send
    else:
        send()
    return "ok", response


def _timeouts(context: Context, options: RequestOptions | None) -> Timeouts:
    options = options or RequestOptions()
    given = options.connect, options.first_byte, options.between_bytes
    most = context.budget.wall_s
    connect, first, between = (most if ns is None else min(ns / 1e9, most) for ns in given)
    return Timeouts(connect, min(first, between), context.deadline)


RESOURCES: dict[str, type[Resource]] = {
    "future-incoming-response": FutureIncomingResponse,
    "incoming-response": IncomingResponse,
    "outgoing-request": OutgoingRequest,
    "request-options": RequestOptions,
}
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "wasi:http/outgoing-handler": {"handle": handle}
}
