"""The gateway component's one export."""

from __future__ import annotations

import contextlib

from wit_world.imports import actors, env, wasi_http_types

from wkflow import HostTransport
from wkflow_runner._guest import incoming, snapshot
from wkflow_runner._guest.gateway.policy import Incoming, answer


class IncomingHandler:
    def handle(
        self, request: wasi_http_types.IncomingRequest, out: wasi_http_types.ResponseOutparam
    ) -> None:
        with request, contextlib.closing(incoming.chunks(request)) as chunks:
            with request.headers() as headers:
                authorization = next(iter(headers.get("authorization")), None)
                length = next(iter(headers.get("content-length")), b"")
            received = Incoming(
                method=incoming.method(request),
                target=request.path_with_query() or "",
                authorization=authorization,
                declared_length=int(length) if length.isdigit() else None,
                chunks=chunks,
            )
            reply = answer(received, env.get, HostTransport(actors))
            incoming.respond(out, reply.status, reply.headers, reply.body)


snapshot.finish()
