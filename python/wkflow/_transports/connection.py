"""One connection in httpx's terms: its settings, its request, and what its exceptions mean."""

from __future__ import annotations

import os
import ssl
from importlib.util import find_spec
from typing import Any

import httpx

from wkflow._core.ca_file import tls_context
from wkflow._core.call import CallError, Request
from wkflow._core.endpoint import Endpoint, call_target
from wkflow._transports.pool import IDLE_S

FAILURES = (httpx.TransportError, OSError)
"""What a network failure raises. httpx lets some TLS errors through as ``OSError``."""


def connection_options(
    endpoint: Endpoint, ca_file: str | os.PathLike[str] | None
) -> dict[str, Any]:
    """The arguments of an httpx transport that holds one connection and never resends."""
    proxy_url = endpoint.proxy()
    try:
        proxy = httpx.Proxy(proxy_url) if proxy_url else None
    except (ValueError, httpx.InvalidURL):
        raise ValueError(f"the proxy variable for {endpoint.scheme} is not a proxy URL") from None
    if proxy and proxy.url.scheme.startswith("socks") and not find_spec("socksio"):
        raise ValueError("a SOCKS proxy is set, which needs `pip install httpx[socks]`")
    return {
        "verify": tls_context(endpoint, ca_file),
        "proxy": proxy,
        "limits": httpx.Limits(max_connections=1, keepalive_expiry=IDLE_S),
    }


def http_request(endpoint: Endpoint, request: Request) -> httpx.Request:
    headers = [("Host", endpoint.authority), ("User-Agent", "wkflow-python")]
    if request.method != "GET" or request.body:
        headers.append(("Content-Length", str(len(request.body))))
    if endpoint.token:
        headers.append(("Authorization", f"Bearer {endpoint.token}"))
    try:
        url = httpx.URL(endpoint.url + call_target(request))
    except httpx.InvalidURL as cause:  # A long base path and a long event name pass its limit.
        raise CallError("failed", str(cause), undelivered=True, transient=False) from cause
    return httpx.Request(
        request.method, url, headers=headers, stream=httpx.ByteStream(request.body)
    )


def has_read_too_much(connection: httpx.HTTPTransport | httpx.AsyncHTTPTransport) -> bool:
    """Whether bytes came after the response, which httpx would take for the next one's (H5).

    It looks for those on the socket, but not in its own buffers, and has no public way to ask.
    """
    layer: Any
    for layer in connection._pool.connections:
        while hasattr(layer, "_connection"):
            layer = layer._connection
        undecrypted = getattr(getattr(layer._network_stream, "_stream", None), "_read_bio", None)
        if layer._h11_state.trailing_data[0] or (undecrypted is not None and undecrypted.pending):
            return True
    return False


class Progress:
    """Follows one attempt through httpx's trace events, to know whether it began to send."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # An attempt counts as unsent only on evidence. A reused connection gives none.
        self._connecting = False

    def trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.started"):
            self._connecting = True
        elif event == "http11.send_request_headers.started":
            self._connecting = info["request"].method == b"CONNECT"  # Still opening a tunnel.

    async def atrace(self, event: str, info: dict[str, Any]) -> None:
        self.trace(event, info)

    def timed_out(self) -> CallError:
        return CallError("timeout", undelivered=self._connecting)

    def failed(self, cause: Exception) -> CallError:
        if isinstance(cause, httpx.TimeoutException):
            error = self.timed_out()
        elif self._connecting:
            detail = f"could not connect to {self._endpoint.authority}: {_reason(cause)}"
            error = CallError("failed", detail, undelivered=True)
        else:
            error = CallError("failed", f"connection broke: {_reason(cause)}")
        error.__cause__ = cause
        return error


def _reason(failure: BaseException) -> str:
    """The words of the system, where httpx's own are empty or say only that something failed."""
    reason = str(failure) or type(failure).__name__
    cause: BaseException | None = failure
    while cause is not None:
        if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError) and cause.errno:
            return os.strerror(cause.errno) if cause.errno > 0 else str(cause.strerror)
        if isinstance(cause, httpx.ProtocolError | ssl.SSLError):
            return str(cause)
        cause = cause.__cause__ or next((a for a in cause.args if isinstance(a, Exception)), None)
    return reason
