"""The listening socket and its connections. Everything but `bind` runs on the server's loop."""

from __future__ import annotations

import asyncio
import itertools
import logging
import os
import socket
import ssl
from collections.abc import Collection
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import ServerState

from wkflow_runner._http.connection import Connection

KEEP_IDLE_S = 60
"""Far longer than clients keep a connection, so that they are the ones to close it (H8)."""
_BACKLOG = 2048
_GRACE_S = 1.0

_logger = logging.getLogger("wkflow_runner.http")


def bind(host: str, port: int) -> socket.socket:
    """A socket that holds the port, and refuses connections until it listens."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    # Of a name with both kinds of address, IPv4 is the one that every client tries.
    family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    bound = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except OSError:
        bound.close()
        raise
    return bound


class Listener:
    """Stands in for `uvicorn.Server`, which polls, sleeps as it stops, and cannot pause."""

    def __init__(self, bound: socket.socket, app: ASGIApp, tls: ssl.SSLContext | None) -> None:
        self._socket = bound
        self._address: tuple[str, int] = bound.getsockname()[:2]
        self._tls = tls
        self._config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            proxy_headers=False,
            timeout_keep_alive=KEEP_IDLE_S,
        )
        self._config.load()
        self._state = ServerState()
        self._numbers = itertools.count(1)
        self._accepting: asyncio.Server | None = None
        self._outage: asyncio.Task[None] | None = None
        self._changing = asyncio.Lock()

    async def accept(self) -> None:
        async with self._changing:
            self._forget_outage()
            if self._accepting is None:
                self._accepting = await asyncio.get_running_loop().create_server(
                    self._connect, sock=self._socket, ssl=self._tls, backlog=_BACKLOG
                )

    async def refuse(self, for_ms: int | None) -> None:
        """Go away as a stopped server does, but keep the port. Requests under way are answered."""
        async with self._changing:
            self._forget_outage()
            if self._accepting is not None:
                self._stop_listening()
                self._socket = bind(*self._address)
            if for_ms is not None:
                self._outage = asyncio.create_task(self._come_back(for_ms))
        await self.close_idle()
        for connection in self._connections():
            connection.shutdown()

    async def close_idle(self, address: str | None = None) -> int:
        """Close connections that are between requests, or only those last used for an address."""
        idle = [c for c in self._connections() if c.idle and address in (None, c.address)]
        await _abort(idle)
        return len(idle)

    async def close(self) -> None:
        async with self._changing:
            self._forget_outage()
            self._stop_listening()
        await _abort([c for c in self._connections() if not c.working])
        if working := self._connections():
            for connection in working:
                connection.shutdown()
            await asyncio.wait([c.closed for c in working], timeout=_GRACE_S)
        await _abort(self._connections())
        tasks = list(self._state.tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _connect(self) -> Connection:
        return Connection(next(self._numbers), self._config, self._state, {"listener": self})

    def _connections(self) -> list[Connection]:
        connections: set[Any] = self._state.connections
        return list(connections)

    def _stop_listening(self) -> None:
        if self._accepting is not None:
            self._accepting.close()
            self._accepting = None
        self._socket.close()

    def _forget_outage(self) -> None:
        if self._outage is not None:
            self._outage.cancel()
            self._outage = None

    async def _come_back(self, after_ms: int) -> None:
        await asyncio.sleep(after_ms / 1000)
        self._outage = None
        try:
            await self.accept()
        except OSError as error:
            _logger.error("could not listen again after an outage: %s", error)


async def _abort(connections: Collection[Connection]) -> None:
    for connection in connections:
        connection.abort()
    if connections:
        await asyncio.wait([connection.closed for connection in connections])
