"""``wasi:http``: headers and bodies, and the request that an actor answers.

A body is held whole. A public method serves the function of the same name in WIT.
"""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable
from typing import Any

from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.call import Headers, Message
from wkflow_runner._wasm.limits import MIB, Trap
from wkflow_runner._wasm.wasi_io import (
    ERR,
    OK,
    Case,
    InputStream,
    OutputStream,
    Pollable,
    Resource,
    Source,
)

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
BAD_IN_VALUE = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
FORBIDDEN_HEADERS = frozenset({
    "connection", "host", "http2-settings", "keep-alive", "proxy-authenticate",
    "proxy-authorization", "proxy-connection", "transfer-encoding", "upgrade",
})  # fmt: skip

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
_FIELDS_BYTES = MIB


class BodyTooLarge(Trap):
    def __init__(self) -> None:
        super().__init__(f"it wrote a body past the limit of {MAX_BODY_BYTES:,} bytes")


def method_case(method: str) -> Case:
    return (method.lower(), None) if method in _METHODS else ("other", method)


class Fields(Resource):
    """Headers. Those of a request or response, which has them as a child, cannot be changed."""

    def __init__(self, pairs: Iterable[tuple[str, bytes]] = (), parent: Resource | None = None):
        self.pairs, self.parent = list(pairs), parent
        self._added_bytes = 0

    @staticmethod
    def from_list(entries: list[tuple[str, bytes]]) -> Case:
        fields = Fields()
        for name, value in entries:
            if (outcome := fields.append(name, value)) != OK:
                return outcome
        return "ok", fields

    def get(self, name: str) -> list[bytes]:
        name = name.lower()
        return [value for key, value in self.pairs if key == name]

    def has(self, name: str) -> bool:
        return bool(self.get(name))

    def set(self, name: str, values: list[bytes]) -> Case:
        if refusal := self._refusal(name, values):
            return refusal
        name = name.lower()
        self.pairs = [pair for pair in self.pairs if pair[0] != name] + [(name, v) for v in values]
        return OK

    def delete(self, name: str) -> Case:
        return self.set(name, [])

    def append(self, name: str, value: bytes) -> Case:
        if refusal := self._refusal(name, [value]):
            return refusal
        self.pairs.append((name.lower(), value))
        return OK

    def entries(self) -> list[tuple[str, bytes]]:
        return self.pairs

    def clone(self) -> Fields:
        return Fields(self.pairs)

    def _refusal(self, name: str, values: list[bytes]) -> Case | None:
        if self.parent:
            return "err", ("immutable", None)
        if not TOKEN.fullmatch(name) or any(map(BAD_IN_VALUE.search, values)):
            return "err", ("invalid-syntax", None)
        if name.lower() in FORBIDDEN_HEADERS:
            return "err", ("forbidden", None)
        self._added_bytes += sum(len(name) + len(value) for value in values)
        if self._added_bytes > _FIELDS_BYTES:
            raise Trap(f"it wrote headers past the limit of {_FIELDS_BYTES:,} bytes")
        return None


class FutureTrailers(Resource):
    _taken = False

    def subscribe(self) -> Pollable:
        return Pollable(self)

    def get(self) -> Case:
        taken, self._taken = self._taken, True
        return ERR if taken else ("ok", OK)


class IncomingBody(Resource):
    def __init__(self, source: Source, error: Case | None) -> None:
        self._stream: InputStream | None = InputStream(source, error, self)

    def stream(self) -> Case:
        stream, self._stream = self._stream, None
        return ("ok", stream) if stream else ERR

    @staticmethod
    def finish(_: IncomingBody) -> FutureTrailers:
        return FutureTrailers()


class Incoming(Resource):
    """What a request and a response that reach the guest share. ``error`` ends the body."""

    def __init__(self, headers: Headers, body: Source, error: Case | None = None) -> None:
        self._headers = headers
        self._body: tuple[Source, Case | None] | None = body, error

    def headers(self) -> Fields:
        pairs = [(n, v) for n, v in self._headers if n not in FORBIDDEN_HEADERS]
        return Fields([(n, v.encode("utf-8", "surrogateescape")) for n, v in pairs], self)

    def consume(self) -> Case:
        body, self._body = self._body, None
        return ("ok", IncomingBody(*body)) if body else ERR


class IncomingRequest(Incoming):
    def __init__(self, message: Message, body: Source | None = None) -> None:
        super().__init__(message.headers, body or io.BytesIO(message.body).read)
        self._method, self._path = message.method, message.path

    def method(self) -> Case:
        return method_case(self._method)

    def path_with_query(self) -> str:
        return self._path

    def scheme(self) -> Case:
        return "HTTP", None

    def authority(self) -> str:
        return dict(self._headers).get("host", "localhost")


class OutgoingBody(Resource):
    def __init__(self, lengths: list[bytes], wrong_length: str) -> None:
        self.data = bytearray()
        self.is_whole: bool | None = None
        """None while it is being written."""
        self.on_end: Callable[[], None] = lambda: None
        self._lengths, self._wrong_length = lengths, wrong_length
        self._has_stream = False

    def write(self) -> Case:
        taken, self._has_stream = self._has_stream, True
        return ERR if taken else ("ok", OutputStream(self._add, self))

    @staticmethod
    def finish(body: OutgoingBody, _trailers: Fields | None) -> Case:
        body.is_whole = body._lengths in ([], [b"%d" % len(body.data)])
        body.on_end()
        return OK if body.is_whole else ("err", (body._wrong_length, len(body.data)))

    def dropped(self) -> None:
        self.is_whole = False
        self.on_end()

    def _add(self, data: bytes) -> None:
        if len(self.data) + len(data) > MAX_BODY_BYTES:
            raise BodyTooLarge
        self.data += data


class Outgoing(Resource):
    """What a request and a response that the guest makes share."""

    wrong_length: str

    def __init__(self, headers: Fields) -> None:
        self._fields = headers
        self.contents: OutgoingBody | None = None

    @property
    def sent_headers(self) -> Headers:
        return tuple((n, v.decode("utf-8", "surrogateescape")) for n, v in self._fields.pairs)

    def headers(self) -> Fields:
        return Fields(self._fields.pairs, self)

    def body(self) -> Case:
        if self.contents:
            return ERR
        self.contents = OutgoingBody(self._fields.get("content-length"), self.wrong_length)
        return "ok", self.contents


class OutgoingResponse(Outgoing):
    wrong_length = "HTTP-response-body-size"
    status = 200

    def status_code(self) -> int:
        return self.status

    def set_status_code(self, status: int) -> Case:
        if not 100 <= status <= 999:
            return ERR
        self.status = status
        return OK


class ResponseOutparam(Resource):
    outcome: Case | None = None

    @staticmethod
    def set(param: ResponseOutparam, outcome: Case) -> None:
        param.outcome = outcome


RESOURCES: dict[str, type[Resource]] = {
    "fields": Fields,
    "future-trailers": FutureTrailers,
    "incoming-body": IncomingBody,
    "incoming-request": IncomingRequest,
    "outgoing-body": OutgoingBody,
    "outgoing-response": OutgoingResponse,
    "response-outparam": ResponseOutparam,
}
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "wasi:http/types": {"http-error-code": lambda _, error: error.code}
}
