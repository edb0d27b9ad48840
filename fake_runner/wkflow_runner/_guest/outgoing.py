"""httpx over ``wasi:http``, where the host does the connecting, the TLS and the proxying.

An `Exchange` does no waiting: its generators yield what to wait for. So the sync and the async
transport share every decision.
"""

from __future__ import annotations

import asyncio
import contextlib
import random
import re
import weakref
from collections.abc import AsyncIterator, Generator, Iterator
from typing import Any, NamedTuple, TypeVar, cast

import httpx
from componentize_py_types import Err
from wit_world.imports import monotonic_clock, outgoing_handler, poll, streams
from wit_world.imports import wasi_http_types as http

from wkflow_runner._guest.limits import NodeIsFull
from wkflow_runner._guest.loop import Loop, wait

T = TypeVar("T")

_READ_BYTES = 1 << 18
_LONGEST_WAIT_FOR_A_TURN_S = 8  # A step may begin 20 s into an event, which has 30.

# These belong to the connection, which is the host's, and it refuses a request that has one.
_HOSTS_HEADERS = frozenset(
    b"connection host http2-settings keep-alive proxy-authenticate proxy-authorization "
    b"proxy-connection te transfer-encoding upgrade".split()
)

_HOSTS_OPTIONS = ("cert", "proxy", "uds", "local_address")

# By how the name of WASI's error code begins. The first match counts.
_ERRORS: dict[tuple[str, ...], type[httpx.TransportError]] = {
    ("connection limit reached",): httpx.PoolTimeout,
    ("connection timeout", "dns timeout"): httpx.ConnectTimeout,
    ("connection read timeout", "http response timeout"): httpx.ReadTimeout,
    ("connection write timeout",): httpx.WriteTimeout,
    ("connection terminated", "http response", "http protocol"): httpx.RemoteProtocolError,
    ("dns", "destination", "connection", "tls", "http request denied"): httpx.ConnectError,
    ("http request",): httpx.LocalProtocolError,
    ("",): httpx.NetworkError,
}


class Wait(NamedTuple):
    pollable: poll.Pollable
    seconds: float | None
    timed_out: httpx.TimeoutException


class Exchange:
    """One request and its response."""

    def __init__(self, request: httpx.Request, retries: int) -> None:
        self._request = request
        self._retries = retries
        self._timeouts: dict[str, float | None] = request.extensions.get("timeout", {})
        self._bytes_due: int | None = None
        self.resources = contextlib.ExitStack()
        """Closing it drops each WASI resource before the one that it came from, as WASI demands."""

    def send(self, content: bytes) -> Generator[Wait, None, httpx.Response]:
        """Send the request. The body of the response takes over `resources`.

        A node that has too many requests in flight refuses it unsent, so it waits for its turn.
        """
        waited, pause = 0.0, 0.02
        while True:
            try:
                with contextlib.ExitStack() as resources:
                    status, headers = yield from self._send_once(content, resources)
                    self.resources.push(resources.pop_all())
            except httpx.PoolTimeout as refusal:
                if waited >= _LONGEST_WAIT_FOR_A_TURN_S:
                    raise refusal from NodeIsFull()
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if self._retries <= 0:
                    raise
                self._retries -= 1
            else:
                return httpx.Response(status, headers=headers, stream=Body(self))
            seconds = random.uniform(pause / 2, pause)
            with monotonic_clock.subscribe_duration(int(seconds * 1e9)) as over:
                yield Wait(over, None, httpx.PoolTimeout("timed out"))
            waited, pause = waited + seconds, min(2 * pause, 2)

    def _send_once(
        self, content: bytes, resources: contextlib.ExitStack
    ) -> Generator[Wait, None, tuple[int, httpx.Headers]]:
        keep = resources.enter_context
        outgoing = self._outgoing()
        body = outgoing.body()
        try:
            future = keep(outgoing_handler.handle(outgoing, None))
        except Err as refusal:
            with body:
                raise _error(refusal.value) from None
        yield from self._write(body, content)

        connect, read = self._timeouts.get("connect"), self._timeouts.get("read")
        # WASI does not say when the connection is made, so the longer of the two limits applies.
        seconds = None if read is None else max(read, connect or 0)
        with future.subscribe() as answered:
            while (outcome := future.get()) is None:
                yield Wait(answered, seconds, httpx.ReadTimeout("timed out"))
        if isinstance(outcome.value, Err):
            raise _error(outcome.value.value)

        incoming = keep(outcome.value.value)
        with incoming.headers() as fields:
            headers = httpx.Headers(fields.entries())
        status = incoming.status()
        length = headers.get("content-length", "")
        if length.isdecimal() and self._request.method != "HEAD" and status not in (204, 304):
            self._bytes_due = int(length)
        self._stream = keep(keep(incoming.consume()).stream())
        return status, headers

    def read(self) -> Generator[Wait, None, bytes]:
        """The next part of the response's body, or nothing at its end."""
        try:
            while not (chunk := self._stream.read(_READ_BYTES)):
                with self._stream.subscribe() as readable:
                    yield Wait(readable, self._timeouts.get("read"), httpx.ReadTimeout("timed out"))
        except Err as end:
            if self._bytes_due or not isinstance(end.value, streams.StreamError_Closed):
                raise httpx.RemoteProtocolError("the response's body broke off") from None
            return b""
        if self._bytes_due is not None:
            self._bytes_due -= len(chunk)
        return cast(bytes, chunk)

    def _outgoing(self) -> http.OutgoingRequest:
        request, url = self._request, self._request.url
        if url.scheme not in ("http", "https"):
            raise httpx.UnsupportedProtocol("the URL must begin with http:// or https://")
        is_renamed = request.headers.get("host", "").lower() not in ("", url.netloc.decode())
        if is_renamed or request.extensions.get("sni_hostname"):
            raise ValueError("a component cannot choose a Host header: the host sends the URL's")
        headers = [
            (name.decode("latin-1"), value)
            for name, value in request.headers.raw
            if name.lower() not in _HOSTS_HEADERS
        ]
        named = getattr(http, f"Method_{request.method.capitalize()}", http.Method_Other)
        try:
            outgoing = http.OutgoingRequest(http.Fields.from_list(headers))
            outgoing.set_method(named(request.method) if named is http.Method_Other else named())
            outgoing.set_scheme(http.Scheme_Http() if url.scheme == "http" else http.Scheme_Https())
            outgoing.set_authority(url.netloc.decode())
            outgoing.set_path_with_query(url.raw_path.decode())
        except Err:
            raise httpx.LocalProtocolError("the host refuses the method, URL or a header") from None
        return outgoing

    def _write(self, body: http.OutgoingBody, content: bytes) -> Generator[Wait]:
        # If the server has stopped reading, its response or the lack of one says why.
        with contextlib.suppress(Err), contextlib.ExitStack() as unfinished:
            unfinished.enter_context(body)
            with body.write() as stream:
                sent = 0
                while sent < len(content):
                    if room := stream.check_write():
                        stream.write(content[sent : sent + room])
                        sent += room
                        continue
                    with stream.subscribe() as writable:
                        seconds = self._timeouts.get("write")
                        yield Wait(writable, seconds, httpx.WriteTimeout("timed out"))
            unfinished.pop_all()
            http.OutgoingBody.finish(body, None)


def _error(code: object) -> httpx.TransportError:
    name = " ".join(re.findall("[A-Z][a-z]*", type(code).__name__)[2:]).lower()
    kind = next(kind for starts, kind in _ERRORS.items() if name.startswith(starts))
    detail = getattr(code, "value", None)
    return kind(f"{name}: {detail}" if isinstance(detail, str) else name)


def _block(steps: Generator[Wait, None, T]) -> T:
    with contextlib.closing(steps):
        try:
            while True:
                pollable, seconds, timed_out = next(steps)
                if not wait([pollable], seconds):
                    raise timed_out
        except StopIteration as end:
            return cast(T, end.value)


async def _await(steps: Generator[Wait, None, T]) -> T:
    loop = cast(Loop, asyncio.get_running_loop())
    with contextlib.closing(steps):
        try:
            while True:
                pollable, seconds, timed_out = next(steps)
                try:
                    await asyncio.wait_for(loop.until_ready(pollable), seconds)
                except asyncio.TimeoutError:
                    raise timed_out from None
        except StopIteration as end:
            return cast(T, end.value)


class Body(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        # If nobody closes the response, the collector would drop these in an order that traps.
        self._drop_resources = weakref.finalize(self, exchange.resources.pop_all().close)

    def __iter__(self) -> Iterator[bytes]:
        while chunk := _block(self._exchange.read()):
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while chunk := await _await(self._exchange.read()):
            yield chunk

    def close(self) -> None:
        self._drop_resources()

    async def aclose(self) -> None:
        self.close()


class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Stands in for both of httpx's own transports."""

    def __init__(self, verify: object = True, *, retries: int = 0, **options: Any) -> None:
        chosen = [name for name in _HOSTS_OPTIONS if options.get(name) is not None]
        for name in chosen if verify is True else ["verify"]:
            raise ValueError(f"a component cannot choose {name}=: the host makes the connection")
        self._retries = retries

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        exchange = Exchange(request, self._retries)
        with exchange.resources:
            return _block(exchange.send(request.read()))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        places = cast(Loop, asyncio.get_running_loop()).requests
        exchange = Exchange(request, self._retries)
        with exchange.resources:
            await places.acquire()
            exchange.resources.callback(places.release)
            return await _await(exchange.send(await request.aread()))


def install() -> None:
    """Make every httpx client use `Transport`."""
    for module in (httpx, httpx._client):
        vars(module).update(HTTPTransport=Transport, AsyncHTTPTransport=Transport)
