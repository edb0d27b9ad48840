"""The ``wasi:http/incoming-handler`` export. Only a component has the bindings imported here.

A WASI resource must be dropped before the one that it came from, hence the ``with`` blocks.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator

from componentize_py_types import Err, Ok
from wit_world.imports import actors, env, streams, types

from gateway.component.policy import BodyCutShort, Incoming, answer
from wkflow import HostTransport
from wkflow._core.gateway import Reply

_READ_BYTES = 1 << 20
_METHODS = {types.Method_Get: "GET", types.Method_Post: "POST"}


class IncomingHandler:
    def handle(self, request: types.IncomingRequest, response_out: types.ResponseOutparam) -> None:
        with request, contextlib.closing(_chunks(request)) as chunks:
            with request.headers() as headers:
                authorization = next(iter(headers.get("authorization")), None)
                length = next(iter(headers.get("content-length")), b"")
            incoming = Incoming(
                method=_METHODS.get(type(request.method()), "another method"),
                target=request.path_with_query() or "",
                authorization=authorization,
                declared_length=int(length) if length.isdigit() else None,
                chunks=chunks,
            )
            _send(answer(incoming, env.get, HostTransport(actors)), response_out)


def _chunks(request: types.IncomingRequest) -> Generator[bytes]:
    with request.consume() as body, body.stream() as stream:
        try:
            while True:
                yield stream.blocking_read(_READ_BYTES)
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                raise BodyCutShort from None


def _send(reply: Reply, response_out: types.ResponseOutparam) -> None:
    headers = (*reply.headers, ("content-length", str(len(reply.body))))
    fields = types.Fields.from_list([(name, value.encode()) for name, value in headers])
    response = types.OutgoingResponse(fields)
    response.set_status_code(reply.status)
    body = response.body()
    types.ResponseOutparam.set(response_out, Ok(response))

    # An error from here on means that the caller has left, and there is nobody to tell.
    with contextlib.suppress(Err):
        with body.write() as stream, stream.subscribe() as writable:
            sent = 0
            while sent < len(reply.body):
                writable.block()
                room = stream.check_write()
                stream.write(reply.body[sent : sent + room])
                sent += room
        types.OutgoingBody.finish(body, None)
