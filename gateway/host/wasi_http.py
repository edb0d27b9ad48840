"""The resources of ``wasi:http`` and ``wasi:io`` that one incoming request needs.

wasmtime's Python package has them too, but cannot make a request out of them. Methods have their
WIT names and return what that package expects: a ``result`` or ``option`` is bare unless its cases
would look alike. What a real host would trap on raises.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
from wasmtime.component import Variant

Headers = list[tuple[str, bytes]]

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
_WRITE_PERMIT_BYTES = 16_384


@attrs.define(eq=False)
class Resource:
    """Something that the component holds a handle to."""

    parent: Resource | None = attrs.field(default=None, kw_only=True)
    """Must not be dropped or consumed before this is."""


class Error(Resource):
    pass


class Pollable(Resource):
    def block(self) -> None:
        pass


@attrs.define(eq=False)
class InputStream(Resource):
    _chunks: Iterator[bytes]
    _unread: bytes = b""

    def blocking_read(self, limit: int) -> bytes | Error | None:
        """Bytes, why there are none, or `None` at the end."""
        try:
            chunk = self._unread or next(self._chunks)
        except StopIteration:
            return None
        except ConnectionError:
            return Error()
        self._unread = chunk[limit:]
        return chunk[:limit]


@attrs.define(eq=False)
class OutputStream(Resource):
    _written: bytearray
    _permit: int = 0

    def subscribe(self) -> Pollable:
        return Pollable(parent=self)

    def check_write(self) -> int:
        self._permit = _WRITE_PERMIT_BYTES
        return self._permit

    def write(self, contents: bytes) -> Variant:
        if len(contents) > self._permit:
            raise RuntimeError("a write of more than check-write allowed")
        self._permit -= len(contents)
        self._written += contents
        return Variant("ok")


@attrs.define(eq=False)
class Fields(Resource):
    entries: Headers

    @staticmethod
    def from_list(entries: Headers) -> Fields:
        return Fields(entries)

    def get(self, name: str) -> list[bytes]:
        return [value for key, value in self.entries if key.lower() == name.lower()]


@attrs.define(eq=False)
class IncomingBody(Resource):
    _chunks: Iterable[bytes]

    def stream(self) -> InputStream:
        return InputStream(iter(self._chunks), parent=self)


@attrs.define(eq=False)
class IncomingRequest(Resource):
    _method: str
    _target: str
    _headers: Headers
    _chunks: Iterable[bytes]
    """The body. A `ConnectionError` out of it is a connection that broke."""

    def method(self) -> Variant:
        known = self._method in _METHODS
        return Variant(self._method.lower()) if known else Variant("other", self._method)

    def path_with_query(self) -> str:
        return self._target

    def headers(self) -> Fields:
        return Fields(self._headers, parent=self)

    def consume(self) -> IncomingBody:
        return IncomingBody(self._chunks)


@attrs.define(eq=False)
class OutgoingBody(Resource):
    written: bytearray = attrs.Factory(bytearray)
    finished: bool = False

    def write(self) -> OutputStream:
        return OutputStream(self.written, parent=self)

    @staticmethod
    def finish(body: OutgoingBody, _trailers: Any) -> None:
        body.finished = True


@attrs.define(eq=False)
class OutgoingResponse(Resource):
    fields: Fields
    status: int = 200
    contents: OutgoingBody = attrs.Factory(OutgoingBody)

    def set_status_code(self, status: int) -> Variant:
        self.status = status
        return Variant("ok")

    def body(self) -> OutgoingBody:
        return self.contents


@attrs.define(eq=False)
class ResponseOutparam(Resource):
    response: OutgoingResponse | None = None

    @staticmethod
    def set(param: ResponseOutparam, response: OutgoingResponse) -> None:
        param.response = response


INTERFACES: dict[str, dict[str, type[Resource]]] = {
    "wasi:io/error": {"error": Error},
    "wasi:io/poll": {"pollable": Pollable},
    "wasi:io/streams": {"input-stream": InputStream, "output-stream": OutputStream},
    "wasi:http/types": {
        "fields": Fields,
        "incoming-request": IncomingRequest,
        "incoming-body": IncomingBody,
        "outgoing-response": OutgoingResponse,
        "outgoing-body": OutgoingBody,
        "response-outparam": ResponseOutparam,
    },
}
