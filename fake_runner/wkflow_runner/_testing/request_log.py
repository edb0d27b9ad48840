"""The latest requests that a server saw, exactly as they came, and what each was answered."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from typing import Any

import attrs

from wkflow._core.gateway import Reply
from wkflow_runner._history.export import bytes_json

MAX_REQUESTS = 1000
MAX_BYTES = 64 * 2**20
"""Room for one call of the largest size, both ways, among others."""


@attrs.define
class LoggedRequest:
    """One request. It is logged as it arrives, and filled in as it is handled."""

    number: int
    """From 1, in order of arrival. A gap shows where the log has dropped requests."""
    connection: int
    reused: bool
    """Whether an earlier request came on the same connection."""
    at: float
    """The ``time.monotonic()`` of its arrival."""
    method: str
    target: str
    headers: list[tuple[str, str]]
    """Names are in lower case. Credentials are hidden."""
    address: str | None
    operation: str | None
    body: bytes = b""
    """Empty for a request that was refused before its body was read."""
    fault: str | None = None
    """The kind of the fault that took it."""
    reply: Reply | None = None
    """None while it is under way, and where no HTTP response was sent."""

    def to_json(self) -> dict[str, Any]:
        reply = self.reply and {
            "status": self.reply.status,
            "headers": self.reply.headers,
            "body": bytes_json(self.reply.body),
        }
        fields = attrs.asdict(self, recurse=False)
        return {**fields, "body": bytes_json(self.body), "reply": reply}


class RequestLog:
    """Drops its oldest requests to stay within both limits. Safe from any thread."""

    def __init__(self) -> None:
        self.numbers = itertools.count(1)
        self._requests: deque[LoggedRequest] = deque()
        self._sizes: dict[int, int] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def add(self, request: LoggedRequest, head_bytes: int) -> None:
        with self._lock:
            self._requests.append(request)
            self._sizes[request.number] = 0
        self.grew(request, head_bytes)

    def grew(self, request: LoggedRequest, size: int) -> None:
        """Count a body that has been put on a logged request."""
        with self._lock:
            if request.number in self._sizes:
                self._sizes[request.number] += size
                self._bytes += size
            while len(self._requests) > MAX_REQUESTS or self._bytes > MAX_BYTES:
                self._bytes -= self._sizes.pop(self._requests.popleft().number)

    def read(self, address: str | None = None) -> list[LoggedRequest]:
        with self._lock:
            return [request for request in self._requests if address in (None, request.address)]

    def clear(self) -> None:
        with self._lock:
            self._requests.clear()
            self._sizes.clear()
            self._bytes = 0
