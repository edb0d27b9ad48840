"""Putting a scripted reply on a socket: whole, late, slowly, cut short or not at all."""

from __future__ import annotations

from http.client import responses

from wkflow._core.gateway import Reply
from wkflow_runner._http.connection import RawConnection
from wkflow_runner._testing.faults import Delivery

_CHUNK_BYTES = 16_384
_FRAMING = frozenset({"content-length", "transfer-encoding"})
_NEVER_HAS_A_BODY = frozenset({*range(100, 200), 204, 304})


async def deliver(connection: RawConnection, reply: Reply | bytes, how: Delivery) -> None:
    head, body = (b"", reply) if isinstance(reply, bytes) else _serialise(reply, how.chunked)
    data = head + body[: how.cut_at]
    at_once = len(data) if not how.drip_ms else len(head) if how.drip == "body" else 0

    if how.delay_ms:
        await connection.pause(how.delay_ms / 1000)
    await connection.write(data[:at_once])
    for index in range(at_once, len(data)):
        await connection.pause(how.drip_ms / 1000)
        if not connection.is_open:
            break
        await connection.write(data[index : index + 1])

    if how.then == "hold":
        await connection.pause(None)
    if how.then == "reset":
        connection.reset()
    elif how.then == "keep" and connection.is_open:
        connection.keep()
    else:
        connection.close()


def _serialise(reply: Reply, chunked: bool) -> tuple[bytes, bytes]:
    headers, body = list(reply.headers), reply.body
    framed = any(name.lower() in _FRAMING for name, _ in headers)
    if chunked:
        headers.append(("transfer-encoding", "chunked"))
        chunks = [body[at : at + _CHUNK_BYTES] for at in range(0, len(body), _CHUNK_BYTES)]
        body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    elif not framed and (body or reply.status not in _NEVER_HAS_A_BODY):
        headers.append(("content-length", str(len(body))))
    lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}"]
    lines += [f"{name}: {value}" for name, value in headers]
    return "\r\n".join([*lines, "", ""]).encode(), body
