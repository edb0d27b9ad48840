"""Connections, with the access to their sockets that ASGI leaves out.

This is the only module that depends on how uvicorn's protocol class works inside.
"""

from __future__ import annotations

import asyncio
import logging
import socket
import struct
from typing import Any, cast

import attrs
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

MAX_TARGET_BYTES = 65_535
"""All that httptools can parse. The longest legal class, id and event name take 64,326."""
MAX_HEAD_BYTES = 131_072

_SHORT_BYTES = 16_384
_FLUSH_POLL_S = 0.002
_logger = logging.getLogger("wkflow_runner.http")


class Connection(HttpToolsProtocol):
    """uvicorn's protocol, with bounds on what a slow or endless request can hold."""

    def __init__(self, number: int, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.logger = _logger
        self.access_log = False
        self.number = number
        self.closed: asyncio.Future[None] = self.loop.create_future()
        self.address: str | None = None
        """Of the latest call on this connection."""
        self.working = False
        """Whether the runner owes it an answer, which a stopping server waits a moment for."""
        self._requests = 0
        self._head_bytes = 0

    @property
    def idle(self) -> bool:
        return self._between_requests and not self.transport.get_write_buffer_size()

    @property
    def _between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def abort(self) -> None:
        """Close at once, whatever is unsent."""
        if self.cycle is not None:
            self.cycle.disconnected = True
        if not self.closed.done():
            self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_out_silence()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()
        self.closed.set_result(None)

    def data_received(self, data: bytes) -> None:
        # The parser buffers a header for as long as it goes on.
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(b"431 Request Header Fields Too Large")
        elif self._between_requests or self.cycle.more_body:
            self._time_out_silence()

    def on_url(self, url: bytes) -> None:
        super().on_url(url)
        if len(self.url) > MAX_TARGET_BYTES:
            self._refuse(b"414 URI Too Long")
            raise OverflowError("the request target is too long")  # Stops the parser.

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade() and any(_announces_body(*one) for one in self.headers):
            # The parser would skip the body, and the runner would record an empty one.
            self._refuse(b"400 Upgrade Is Not Supported, Use Plain HTTP/1.1")
            raise NotImplementedError("an upgrade with a body")  # Stops the parser.
        super().on_headers_complete()
        self._head_bytes = 0
        self._requests += 1
        self.cycle.transport = cast("asyncio.Transport", _OneWrite(self.cycle))
        self.scope["state"]["raw_connection"] = RawConnection(
            self, self.cycle, self.url, self._requests > 1
        )

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _unsupported_upgrade_warning(self) -> None:
        """Answering as usual declines the upgrade; uvicorn's advice does not apply."""

    def _refuse(self, status: bytes) -> None:
        if not self.transport.is_closing():
            head = b"HTTP/1.1 %b\r\ncontent-length: %d\r\nconnection: close\r\n\r\n"
            self.transport.write(head % (status, len(status[4:])) + status[4:])
            self.transport.close()

    def _time_out_silence(self) -> None:
        """uvicorn starts its timer only after a response, so a mute client would stay for ever."""
        if self.timeout_keep_alive_task is None and not self.transport.is_closing():
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.abort)


class _OneWrite:
    """Sends a short response's head with its body, so that the client is woken once."""

    def __init__(self, cycle: RequestResponseCycle) -> None:
        self._cycle, self._transport, self._head = cycle, cycle.transport, b""
        self.close, self.is_closing = cycle.transport.close, cycle.transport.is_closing

    def write(self, data: bytes) -> None:
        cycle, data, self._head = self._cycle, self._head + data, b""
        if 0 < cycle.expected_content_length < _SHORT_BYTES and cycle.scope["method"] != "HEAD":
            self._head = data
        else:
            self._transport.write(data)


def _announces_body(name: bytes, value: bytes) -> bool:
    return name == b"transfer-encoding" or (name == b"content-length" and value != b"0")


@attrs.define
class RawConnection:
    """One request's hold on its connection, for a reply that HTTP itself would not allow."""

    connection: Connection
    _cycle: RequestResponseCycle
    target: bytes
    """Exactly as it was sent."""
    reused: bool

    @property
    def is_open(self) -> bool:
        return not self.connection.transport.is_closing()

    async def write(self, data: bytes) -> None:
        """Return once the system has the bytes, so that a close or reset comes after them."""
        transport = self.connection.transport
        if data and self.is_open:
            transport.write(data)
            await asyncio.sleep(0)
            while self.is_open and transport.get_write_buffer_size():
                await self.pause(_FLUSH_POLL_S)

    async def pause(self, seconds: float | None) -> None:
        """Wait that long, or with None for ever, but only while the client stays."""
        # uvicorn stops reading after a large body, and would not notice the client leave.
        if self.is_open:
            self.connection.flow.resume_reading()
        await asyncio.wait([self.connection.closed], timeout=seconds)

    def keep(self) -> None:
        """Count what was written as the response, and go on to the next request."""
        self._cycle.response_started = self._cycle.response_complete = True
        if not self._cycle.keep_alive:
            self.connection.transport.close()
        self.connection.on_response_complete()

    def close(self) -> None:
        self._cycle.disconnected = True
        self.connection.transport.close()

    def reset(self) -> None:
        if self.is_open:
            no_lingering = struct.pack("ii", 1, 0)
            raw = self.connection.transport.get_extra_info("socket")
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_lingering)
        self.abort()

    def abort(self) -> None:
        self._cycle.disconnected = True
        self.connection.abort()


def raw_connection(scope: Scope) -> RawConnection:
    raw: RawConnection = scope["state"]["raw_connection"]
    return raw
