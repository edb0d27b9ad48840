"""The network layer beneath httpcore for asyncio. It is `sockets` without the deadline."""

from __future__ import annotations

import ssl
from collections.abc import Iterable
from typing import Any

import httpcore

from wkflow._transports.connection import Delivery


class AsyncConnection:
    """One connection, for one request at a time. It is made again when it cannot be reused."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._backend = _Backend()
        self._pool = httpcore.AsyncConnectionPool(network_backend=self._backend, **options)

    async def send(self, request: httpcore.Request, delivery: Delivery) -> httpcore.Response:
        self._backend.delivery = delivery
        return await self._pool.handle_async_request(request)

    async def aclose(self) -> None:
        await self._pool.aclose()


class _Backend(httpcore.AsyncNetworkBackend):
    delivery: Delivery

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        self.delivery.connecting = True
        return _Stream(await httpcore.AnyIOBackend().connect_tcp(host, port), self)


class _Stream(httpcore.AsyncNetworkStream):
    def __init__(self, stream: httpcore.AsyncNetworkStream, backend: _Backend) -> None:
        self._stream = stream
        self._backend = backend

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await self._stream.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._backend.delivery.writes(buffer)
        await self._stream.write(buffer)

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.AsyncNetworkStream:
        secured = await self._stream.start_tls(ssl_context, server_hostname)
        return _Stream(secured, self._backend)

    async def aclose(self) -> None:
        await self._stream.aclose()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
