"""One connection in httpcore's terms: its settings, its request, and what its exceptions mean."""

from __future__ import annotations

import os
import socket
import ssl
import string
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

import httpcore
import httpx

from wkflow._core.ca_file import tls_context
from wkflow._core.call import CallError, Request
from wkflow._core.endpoint import Endpoint, call_target

FAILURES = (
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.ProxyError,
    httpcore.TimeoutException,
    OSError,
)
"""What a network failure raises. httpcore lets some TLS errors through as ``OSError``."""


def connection_options(
    endpoint: Endpoint, ca_file: str | os.PathLike[str] | None
) -> dict[str, Any]:
    """The arguments of an httpcore pool that holds one connection and never resends."""
    return {
        "proxy": _proxy(endpoint),
        "ssl_context": tls_context(endpoint, ca_file),
        "max_connections": 1,
    }


def _proxy(endpoint: Endpoint) -> httpcore.Proxy | None:
    if not (url := endpoint.proxy()):
        return None
    try:
        proxy = httpx.Proxy(url)
    except (ValueError, httpx.InvalidURL):
        raise ValueError(f"the proxy variable for {endpoint.scheme} is not a proxy URL") from None
    if proxy.url.scheme.startswith("socks") and not find_spec("socksio"):
        raise ValueError("a SOCKS proxy is set, which needs `pip install httpx[socks]`")
    return httpcore.Proxy(str(proxy.url), proxy.raw_auth)


def http_request(endpoint: Endpoint, request: Request) -> httpcore.Request:
    headers = [("Host", endpoint.authority), ("User-Agent", "wkflow-python")]
    if request.method != "GET" or request.body:
        headers.append(("Content-Length", str(len(request.body))))
    if endpoint.token:
        headers.append(("Authorization", f"Bearer {endpoint.token}"))
    url = httpcore.URL(
        scheme=endpoint.scheme,
        host=endpoint.host,
        port=endpoint.port,
        target=quote(endpoint.path + call_target(request), safe=string.punctuation),
    )
    return httpcore.Request(request.method, url, headers=headers, content=request.body)


class Delivery:
    """Follows one attempt by httpcore's trace, to know whether it began to send (E9)."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # An attempt counts as unsent only on evidence. A reused connection gives none.
        self.connecting = False

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.started"):
            self.connecting = True
        elif event.endswith(".send_request_headers.started"):
            self.connecting &= details["request"].method == b"CONNECT"  # That one is for a proxy.

    async def async_trace(self, event: str, details: dict[str, Any]) -> None:
        self.trace(event, details)

    def timed_out(self) -> CallError:
        return CallError("timeout", undelivered=self.connecting)

    def failed(self, cause: Exception) -> CallError:
        if isinstance(cause, httpcore.TimeoutException):
            error = self.timed_out()
        elif self.connecting:
            detail = f"could not connect to {self._endpoint.authority}: {_reason(cause)}"
            error = CallError("failed", detail, undelivered=True)
        else:
            error = CallError("failed", f"connection broke: {_reason(cause)}")
        error.__cause__ = cause
        return error


def _reason(failure: BaseException) -> str:
    """The words of the system, where httpcore's own are empty or say only that something failed."""
    cause: BaseException | None = failure
    while cause is not None:
        if isinstance(cause, httpcore.ProtocolError | ssl.SSLError):
            return str(cause)
        if isinstance(cause, socket.gaierror):  # Its number is the resolver's, not an errno.
            return cause.strerror or str(cause)
        if isinstance(cause, OSError) and cause.errno:
            return os.strerror(cause.errno)  # asyncio's own text gives only the address.
        cause = cause.__cause__ or next((a for a in cause.args if isinstance(a, Exception)), None)
    return str(failure) or type(failure).__name__
