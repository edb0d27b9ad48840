"""The actor checkout/ID drives the order ID. It answers with the order's state, or why not.

componentize-py finds the exports of the world in the classes `IncomingHandler` and `WitWorld`.
"""

from __future__ import annotations

from componentize_py_types import Err, Ok
from wit_world.imports import actors, streams
from wit_world.imports import wasi_http_types as http

import wkflow

orders = wkflow.Client("orders")

_CHUNK_BYTES = 4096


def approve(id: str) -> wkflow.Status:
    orders.send_event(id, "approved")
    try:
        # This actor handles nothing else while it waits, so the wait is short.
        return orders.wait(id, timeout=2)
    except wkflow.WaitTimeout as timeout:
        return timeout.last_status


def answer(id: str, path: str, body: bytes) -> tuple[int, str]:
    try:
        if path == "/place":
            return 200, orders.start(id, body).state
        if path == "/approve":
            return 200, approve(id).state
    except wkflow.WorkflowError as error:
        return 502, str(error)
    return 404, "try /place or /approve"


class IncomingHandler:
    def handle(self, request: http.IncomingRequest, out: http.ResponseOutparam) -> None:
        with request:
            status, text = 405, "only POST is allowed"
            if isinstance(request.method(), http.Method_Post):
                id = actors.self_address().name
                status, text = answer(id, request.path_with_query(), _read(request))
        response = http.OutgoingResponse(http.Fields())
        response.set_status_code(status)
        body, data = response.body(), text.encode()
        http.ResponseOutparam.set(out, Ok(response))
        with body.write() as stream:
            for at in range(0, len(data), _CHUNK_BYTES):
                stream.blocking_write_and_flush(data[at : at + _CHUNK_BYTES])
        http.OutgoingBody.finish(body, None)


def _read(request: http.IncomingRequest) -> bytes:
    data = bytearray()
    with request.consume() as body, body.stream() as stream:
        try:
            while True:
                data += stream.blocking_read(16 * _CHUNK_BYTES)
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                raise
    return bytes(data)


class WitWorld:
    def on_init(self) -> None: ...

    def on_alarm(self) -> None: ...

    def on_websocket_open(self, conn: int, path: str) -> None:
        raise Err("no websockets")

    def on_websocket_message(self, conn: int, msg: object) -> None: ...

    def on_websocket_close(self, conn: int, code: int, reason: str) -> None: ...
