"""The HTTP transports. They move bytes and pause; `Response` and `Attempts` decide."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
import weakref
from collections.abc import AsyncGenerator, Iterable

import httpcore

from wkflow import _timers
from wkflow._core import arguments, clock
from wkflow._core.call import Answer, CallError, Request
from wkflow._core.endpoint import find_endpoint
from wkflow._transports.attempts import Attempts
from wkflow._transports.connection import FAILURES, Delivery, connection_options, http_request
from wkflow._transports.pool import Pool
from wkflow._transports.response import Response
from wkflow._transports.sockets import Connection


class _Settings:
    def __init__(
        self,
        url: str | None,
        token: str | None,
        retries: int,
        ca_file: str | os.PathLike[str] | None,
    ) -> None:
        self._endpoint = find_endpoint(url, token)
        self._retries = arguments.count("retries", retries)
        self._options = connection_options(self._endpoint, ca_file)

    @property
    def url(self) -> str:
        """The base URL in use."""
        return self._endpoint.url

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.url}>"

    def _begin_response(self, incoming: httpcore.Response) -> Response:
        return Response(incoming.status, incoming.headers, self._endpoint.token)


class HTTPTransport(_Settings):
    """What a `Client` uses by default, with its arguments. Several clients can share one."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        retries: int = 2,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(url, token, retries, ca_file)
        self._pool = pool = Pool[Connection]()
        weakref.finalize(self, lambda: _close(pool.remove_all()))

    def call(self, request: Request) -> Answer:
        message = http_request(self._endpoint, request)
        attempts = Attempts(request, self._retries)
        while True:
            step = attempts.after(self._attempt(message, attempts.deadline))
            if isinstance(step, Answer):
                return step
            time.sleep(step)

    def close(self) -> None:
        """Close the idle connections."""
        _close(self._pool.remove_all())

    def _attempt(self, message: httpcore.Request, deadline: float) -> Response | CallError:
        _close(self._pool.remove_stale())
        connection = self._pool.take() or Connection(self._options)
        delivery = Delivery(self._endpoint)
        try:
            with contextlib.closing(connection.send(message, deadline, delivery.trace)) as incoming:
                response = self._begin_response(incoming)
                for chunk in incoming.iter_stream():
                    response.add(chunk)
        except FAILURES as cause:
            return delivery.failed(cause)
        self._pool.put(connection)  # httpcore has closed any that did not get this far.
        return response


class AsyncHTTPTransport(_Settings):
    """What an `AsyncClient` uses by default. Each event loop gets connections of its own."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        retries: int = 2,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(url, token, retries, ca_file)
        self._pools: dict[asyncio.AbstractEventLoop, tuple[_AsyncPool, object]] = {}
        # This also keeps the connections out of any reference cycle that the transport is in. The
        # collector would close their sockets at once, and their loop would later unregister the
        # same descriptors, which by then are other sockets'.
        weakref.finalize(self, self._pools.clear)

    async def call(self, request: Request) -> Answer:
        message = http_request(self._endpoint, request)
        attempts = Attempts(request, self._retries)
        while True:
            step = attempts.after(await self._attempt(message, attempts.deadline))
            if isinstance(step, Answer):
                return step
            await _timers.sleep(step)

    async def aclose(self) -> None:
        """Close this event loop's idle connections."""
        await _aclose((await self._pool()).remove_all())

    async def _attempt(self, message: httpcore.Request, deadline: float) -> Response | CallError:
        pool = await self._pool()
        await _aclose(pool.remove_stale())
        connection = pool.take() or httpcore.AsyncConnectionPool(**self._options)
        delivery = Delivery(self._endpoint)
        message.extensions["trace"] = delivery.async_trace
        try:
            with _timers.move_on_after(deadline - clock.monotonic()):
                incoming = await connection.handle_async_request(message)
                async with contextlib.aclosing(incoming):
                    response = self._begin_response(incoming)
                    async for chunk in incoming.aiter_stream():
                        response.add(chunk)
                pool.put(connection)
                return response
        except FAILURES as cause:
            return delivery.failed(cause)
        return delivery.timed_out()

    async def _pool(self) -> _AsyncPool:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for other in list(self._pools):
                if other.is_closed():
                    self._pools.pop(other, None)
            owner = _pool_that_ends_with_its_loop()
            self._pools[loop] = await anext(owner), owner
        return self._pools[loop][0]


_AsyncPool = Pool[httpcore.AsyncConnectionPool]


async def _pool_that_ends_with_its_loop() -> AsyncGenerator[_AsyncPool, None]:
    # Only its own loop can close a connection. asyncio.run() finishes suspended generators before
    # it closes the loop, which is the one notice of that end that a library gets.
    pool = _AsyncPool()
    try:
        yield pool
    finally:
        await _aclose(pool.remove_all())


def _close(connections: Iterable[Connection]) -> None:
    for connection in connections:
        connection.close()


async def _aclose(connections: Iterable[httpcore.AsyncConnectionPool]) -> None:
    for connection in connections:
        await connection.aclose()
