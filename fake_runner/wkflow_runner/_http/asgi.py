"""Reading a request's body and sending a reply, over bare ASGI."""

from __future__ import annotations

from collections.abc import Mapping

from starlette.types import Receive, Scope, Send

from wkflow._core.gateway import Reply


class ClientLeft(Exception):
    """The connection closed before the body was whole."""


def headers_of(scope: Scope) -> dict[bytes, bytes]:
    """Of a repeated header, the first counts."""
    return dict(reversed(scope["headers"]))


def target_of(scope: Scope) -> str:
    """The path and the query as they were sent, since an id may hold any escape."""
    path: bytes = scope["raw_path"]
    query: bytes = scope["query_string"]
    return (path + b"?" + query if query else path).decode("latin-1")


async def read_body(headers: Mapping[bytes, bytes], receive: Receive, limit: int) -> bytes | None:
    """The body, or None as soon as it is known to be past the limit.

    uvicorn discards the rest as it comes, so the client can finish sending and read the refusal.
    """
    if int(headers.get(b"content-length", b"0").lstrip(b"0") or b"0") > limit:
        return None
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientLeft
        chunk: bytes = message["body"]
        if len(body) + len(chunk) > limit:
            return None
        if not message["more_body"]:
            return b"".join((body, chunk)) if body else chunk
        body += chunk


async def send_reply(send: Send, reply: Reply) -> None:
    headers = [(name.encode(), value.encode()) for name, value in reply.headers]
    headers.append((b"content-length", b"%d" % len(reply.body)))
    headers.append((b"x-content-type-options", b"nosniff"))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
