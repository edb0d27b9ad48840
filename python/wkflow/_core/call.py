"""The call: the one seam between a client and the world."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias

CallErrorKind = Literal["invalid-address", "reentrant", "too-large", "timeout", "failed"]


@dataclass(frozen=True, slots=True)
class Request:
    """One call to one instance."""

    address: str
    """``class/id``, not encoded in any way."""
    method: str
    path: str
    """The path at the instance, with its query."""
    body: bytes
    deadline: float
    """The ``time.monotonic()`` at which the call must end, retries included."""


@dataclass(frozen=True, slots=True)
class Answer:
    """What the instance, or its host, answered."""

    status: int
    body: bytes = b""
    retry_after: int | None = None
    """The host's ``Retry-After``, in seconds."""

    @property
    def nothing_ran(self) -> bool:
        """Whether the host turned the call away, so that even an event may be sent again (H7)."""
        return self.status in (429, 503) and self.retry_after is not None


Headers: TypeAlias = tuple[tuple[str, str], ...]
"""Names are in lower case."""


class Message(NamedTuple):
    """A call as an actor receives it. Unlike a client's `Request`, it can have headers."""

    method: str
    path: str
    body: bytes = b""
    headers: Headers = ()


class Response(NamedTuple):
    """An actor's answer to a `Message`."""

    status: int
    body: bytes = b""
    headers: Headers = ()


class CallError(Exception):
    """Raised by a transport when a call has no answer. Clients turn it into a `WorkflowError`.

    ``undelivered`` says that no attempt can have reached the instance (E9), and ``transient``
    that a wait should go on polling (W3). Left out, each follows from the kind.
    """

    def __init__(
        self,
        kind: CallErrorKind,
        detail: str = "",
        *,
        undelivered: bool | None = None,
        transient: bool | None = None,
    ) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail
        self.undelivered = (
            kind in ("invalid-address", "reentrant") if undelivered is None else undelivered
        )
        self.transient = kind in ("timeout", "failed") if transient is None else transient

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind


class Transport(Protocol):
    """Anything that makes a call. It must never repeat an event that may have arrived (H8)."""

    def call(self, request: Request) -> Answer:
        """Return the answer, whatever its status, or raise `CallError`."""


class AsyncTransport(Protocol):
    """A `Transport` for `AsyncClient`."""

    async def call(self, request: Request) -> Answer:
        """Return the answer, whatever its status, or raise `CallError`."""
