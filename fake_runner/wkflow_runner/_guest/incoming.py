"""Reading a ``wasi:http`` request, and answering it.

A WASI resource must be dropped before the one that it came from, hence the ``with`` blocks.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterable

from componentize_py_types import Err, Ok
from wit_world.imports import streams
from wit_world.imports import wasi_http_types as http

_READ_BYTES = 1 << 20
_BYTES_IN_ONE_CALL = 4096  # WASI's limit for a blocking write.
_METHODS = {http.Method_Get: "GET", http.Method_Post: "POST"}


def method(request: http.IncomingRequest) -> str:
    return _METHODS.get(type(request.method()), "another method")


def chunks(request: http.IncomingRequest) -> Generator[bytes]:
    """The body. Raises `ConnectionError` if it breaks off."""
    with request.consume() as body, body.stream() as stream:
        try:
            while True:
                yield stream.blocking_read(_READ_BYTES)
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                raise ConnectionError("the request's body ended early") from None


def respond(
    out: http.ResponseOutparam, status: int, headers: Iterable[tuple[str, str]], content: bytes
) -> None:
    headers = (*headers, ("content-length", str(len(content))))
    fields = http.Fields.from_list([(name, value.encode()) for name, value in headers])
    response = http.OutgoingResponse(fields)
    if status != 200:  # The default.
        response.set_status_code(status)
    body = response.body() if content else None
    http.ResponseOutparam.set(out, Ok(response))
    if body is not None:
        # An error from here on means that the caller has left, and there is nobody to tell.
        with contextlib.suppress(Err):
            with body.write() as stream:
                _write(stream, content)
            http.OutgoingBody.finish(body, None)


def _write(stream: streams.OutputStream, content: bytes) -> None:
    if len(content) <= _BYTES_IN_ONE_CALL:
        stream.blocking_write_and_flush(content)
        return
    sent = 0
    while sent < len(content):
        if room := stream.check_write():
            stream.write(content[sent : sent + room])
            sent += room
        else:
            with stream.subscribe() as writable:
                writable.block()
