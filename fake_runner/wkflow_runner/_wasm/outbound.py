"""Decides what becomes of a component's HTTP request: a mock answers it, it is sent, or denied."""

from __future__ import annotations

import collections
import contextlib
import ipaddress
import re
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from typing import NamedTuple

import attrs

from wkflow._core import arguments
from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.call import Headers
from wkflow._core.clock import monotonic
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm.limits import MIB

ERRORS = (
    "connection-refused",
    "connection-terminated",
    "connection-timeout",
    "connection-read-timeout",
    "DNS-error",
    "TLS-certificate-error",
)
"""How a mocked request can fail. These are WASI's names."""

_HOST = re.compile(r"([a-z0-9._~-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?")
_KEPT_REQUESTS = 10_000
_KEPT_BYTES = 64 * MIB


@attrs.frozen
class OutboundRequest:
    """A request that a component made."""

    address: str
    """The actor that made it, as ``class/id``."""
    method: str
    url: str
    headers: Headers
    """Pairs of a name, in lower case, and a value."""
    body: bytes
    fate: str = "denied"
    """``mocked``, ``sent`` or ``denied``."""


class Outcome(NamedTuple):
    """With no status, ``error`` is why there is no response. With one, why its body broke off."""

    status: int = 0
    headers: Headers = ()
    body: bytes = b""
    error: str | None = None


class Timeouts(NamedTuple):
    connect_s: float
    read_s: float
    deadline: float


def mocked_outcome(
    status: int,
    headers: Mapping[str, str],
    body: bytes | str,
    error: str | None,
    break_after: int | None,
) -> Outcome:
    if not isinstance(headers, Mapping):
        raise TypeError(f"headers must map names to values, not be a {type(headers).__name__}")
    if error is not None:
        if error not in ERRORS:
            raise ValueError(f"error must be one of {', '.join(ERRORS)}, not {error!r}")
        if (status, headers, break_after) != (200, {}, None) or body:
            raise ValueError("a mock with an error gives no response, so it takes no part of one")
        return Outcome(error=error)
    if not 200 <= arguments.count("status", status) <= 599:
        raise ValueError(f"status must be 200 to 599, not {status}")
    pairs = tuple(
        (arguments.text("a header's name", name).lower(), arguments.text(name, value))
        for name, value in headers.items()
    )
    if not isinstance(body, bytes):
        body = arguments.utf8("body", body)
    if break_after is None:
        return Outcome(status, pairs, body)
    kept = body[: arguments.count("break_after", break_after)]
    return Outcome(status, pairs, kept, "connection-terminated")


class Outbound:
    """``allowed`` holds hosts and ranges. ``mocked`` gives a mock's outcome, if any."""

    def __init__(
        self,
        allowed: Iterable[str] = (),
        mocked: Callable[[OutboundRequest], Outcome | None] = lambda _: None,
    ) -> None:
        if isinstance(allowed, str):
            raise TypeError("allow_outbound is a list of hosts, not one string")
        entries = [_allowed_entry(text) for text in allowed]
        self._hosts = {entry for entry in entries if isinstance(entry, tuple)}
        self._ranges = [entry for entry in entries if not isinstance(entry, tuple)]
        self.mocked = mocked
        self._lock = threading.Lock()
        self._made: collections.deque[OutboundRequest] = collections.deque()
        self._made_bytes = 0

    def requests(self) -> list[OutboundRequest]:
        """The latest requests, oldest first."""
        with self._lock:
            return list(self._made)

    def clear(self) -> None:
        with self._lock:
            self._made.clear()
            self._made_bytes = 0

    def fetch(self, request: OutboundRequest, timeouts: Timeouts) -> Future[Outcome]:
        pending: Future[Outcome] = Future()
        scheme, _, authority = request.url.lower().split("/")[:3]
        host, port = _HOST.match(authority).groups()  # type: ignore[union-attr]
        port = int(port or (443 if scheme == "https:" else 80))
        if mocked := self.mocked(request):
            self._note(request, "mocked")
            pending.set_result(mocked)
        elif destination := self._destination(host, port):
            self._note(request, "sent")
            threading.Thread(
                target=lambda: pending.set_result(_send(request, destination, timeouts)),
                name="wkflow-outbound",
                daemon=True,
            ).start()
        else:
            self._note(request, "denied")
            log.warning(
                "%s: denied %s %s; mock the request, or allow it with --allow-outbound %s"
                " (in Python, allow_outbound=)",
                escape_for_log(request.address),
                escape_for_log(request.method),
                escape_for_log(request.url.partition("?")[0]),
                escape_for_log(f"{host}:{port}"),
            )
            pending.set_result(Outcome(error="HTTP-request-denied"))
        return pending

    def _destination(self, host: str, port: int) -> str | None:
        """Where to connect, if anywhere. A name is looked up once, so it cannot leave a range."""
        if self._hosts & {(host, None), (host, port)}:
            return host
        with contextlib.suppress(OSError, ValueError):
            found = socket.getaddrinfo(host.strip("[]"), port) if self._ranges else []
            for *_, (address, *_) in found:
                if any(ipaddress.ip_address(address) in network for network in self._ranges):
                    return str(address)
        return None

    def _note(self, request: OutboundRequest, fate: str) -> None:
        with self._lock:
            self._made.append(attrs.evolve(request, fate=fate))
            self._made_bytes += _size(request)
            while len(self._made) > _KEPT_REQUESTS or self._made_bytes > _KEPT_BYTES:
                self._made_bytes -= _size(self._made.popleft())


def _size(request: OutboundRequest) -> int:
    return len(request.url) + len(request.body) + sum(len(n + v) for n, v in request.headers)


def _allowed_entry(
    text: str,
) -> tuple[str, int | None] | ipaddress.IPv4Network | ipaddress.IPv6Network:
    parts = _HOST.fullmatch(text.lower())
    if parts and 0 < int(parts[2] or 1) < 65_536:
        return parts[1], int(parts[2]) if parts[2] else None
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ValueError(
            "an allowed host is HOST or HOST:PORT, or a range such as 10.0.0.0/8,"
            f" not {escape_for_log(text)!r}"
        ) from None


def _send(request: OutboundRequest, destination: str, timeouts: Timeouts) -> Outcome:
    """Send it as it is: through no proxy, with no redirect followed and nothing decompressed."""
    import ssl  # These are slow to import, and most runs send nothing.

    import httpx

    errors = {  # The first that is among a failure's causes names it.
        socket.gaierror: "DNS-error",
        ssl.SSLCertVerificationError: "TLS-certificate-error",
        ssl.SSLError: "TLS-protocol-error",
        httpx.ConnectTimeout: "connection-timeout",
        httpx.ReadTimeout: "connection-read-timeout",
        httpx.WriteTimeout: "connection-write-timeout",
        httpx.ConnectError: "connection-refused",
    }
    timeout = httpx.Timeout(timeouts.read_s, connect=timeouts.connect_s)
    status, body, error = 0, bytearray(), None
    headers: Headers = ()
    try:
        sent = httpx.Request(
            request.method,
            request.url,
            headers=[
                (n.encode(), v.encode("utf-8", "surrogateescape")) for n, v in request.headers
            ],
            content=request.body,
            extensions={"timeout": timeout.as_dict()},
        )
        sent.extensions["sni_hostname"] = sent.url.raw_host.decode()
        sent.url = sent.url.copy_with(host=destination)
        with httpx.HTTPTransport(verify=sent.url.scheme == "https") as transport:
            response = transport.handle_request(sent)
            status = response.status_code
            headers = tuple(
                (name.decode().lower(), value.decode("utf-8", "surrogateescape"))
                for name, value in response.headers.raw
            )
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    error = "HTTP-response-body-size"
                elif monotonic() > timeouts.deadline:
                    error = "HTTP-response-timeout"
                if error:
                    break
    except Exception as failure:
        log.warning(
            "%s: a request failed: %s",
            escape_for_log(request.address),
            escape_for_log(repr(failure)),
        )
        causes = _kinds_of_causes(failure)
        error = next((errors[kind] for kind in errors if kind in causes), "connection-terminated")
    return Outcome(status, headers, bytes(body), error)


def _kinds_of_causes(failure: BaseException | None) -> list[type]:
    if failure is None:
        return []
    return [type(failure), *_kinds_of_causes(failure.__cause__ or failure.__context__)]
