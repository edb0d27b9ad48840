"""The blocking network layer beneath httpcore, which keeps one deadline (H6).

httpcore times each read and write apart, so an answer that drips never times out. This layer gives
every name look-up, connect, read and write only the time that is left.
"""

from __future__ import annotations

import socket
import ssl
import threading
from collections.abc import Iterable
from concurrent import futures
from typing import Any

import httpcore

from wkflow._core import clock

_WRITE_BYTES = 64 * 1024
_LONGEST_TIMEOUT_S = 2_000_000.0  # poll() takes its milliseconds as an int.


class Connection:
    """One connection, for one request at a time. It is made again when it cannot be reused."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._backend = _Backend()
        # A request through httpcore's pool would take a sixth more time.
        self._create = httpcore.ConnectionPool(
            network_backend=self._backend, **options
        ).create_connection
        self._open: httpcore.ConnectionInterface | None = None

    def send(self, request: httpcore.Request, deadline: float, trace: object) -> httpcore.Response:
        """Only a request that must connect is traced."""
        self._backend.deadline = deadline
        request.extensions.clear()
        if self._open is None or self._open.is_closed() or self._open.has_expired():
            self.close()
            self._open = self._create(request.url.origin)
            request.extensions["trace"] = trace
        return self._open.handle_request(request)

    def close(self) -> None:
        if self._open is not None:
            self._open.close()


class _Backend(httpcore.NetworkBackend):
    deadline: float

    def time_left(self) -> float:
        left = self.deadline - clock.monotonic()
        if left <= 0:
            raise httpcore.TimeoutException("the deadline has passed")
        return min(left, _LONGEST_TIMEOUT_S)

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        addresses = _resolve(host, self.time_left())
        while True:
            # An address that never answers must leave time for the others.
            share = self.time_left() / len(addresses)
            try:
                stream = httpcore.SyncBackend().connect_tcp(addresses.pop(0), port, share)
                return _Stream(stream, self)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                if not addresses:
                    raise


class _Stream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, backend: _Backend) -> None:
        self._stream = stream
        self._backend = backend

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._backend.time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_BYTES):
            self._stream.write(buffer[start : start + _WRITE_BYTES], self._backend.time_left())

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        try:
            secured = self._stream.start_tls(
                ssl_context, server_hostname, self._backend.time_left()
            )
        except httpcore.TimeoutException:
            self.close()
            raise
        return _Stream(secured, self._backend)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def _resolve(host: str, timeout: float) -> list[str]:
    """The addresses of a host. The system's look-up has no timeout, so it runs on a thread."""
    try:
        return _addresses(host, socket.AI_NUMERICHOST)
    except socket.gaierror:
        found: futures.Future[list[str]] = futures.Future()

    def look_up() -> None:
        try:
            found.set_result(_addresses(host))
        except OSError as error:
            found.set_exception(httpcore.ConnectError(error))

    threading.Thread(target=look_up, name="wkflow-resolve", daemon=True).start()
    try:
        return found.result(timeout)
    except futures.TimeoutError:
        raise httpcore.ConnectTimeout("the name look-up timed out") from None


def _addresses(host: str, flags: int = 0) -> list[str]:
    entries = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [str(address[0]) for *_, address in entries]
