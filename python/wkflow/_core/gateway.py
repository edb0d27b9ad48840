"""The gateway's side of H1 to H3: an HTTP request becomes a call, and its outcome a reply.

The fake runner and the gateway component share this, so it does no I/O of its own and needs
nothing but the standard library.
"""

from __future__ import annotations

import hmac
import re
from dataclasses import dataclass
from urllib.parse import unquote, unquote_to_bytes

from wkflow._core.address import check_address, check_sizes
from wkflow._core.call import Answer, CallError, Request, Transport

_CALL = re.compile(r"/call/(?P<class_name>[^/?]*)/(?P<id>[^/?]*)(?P<path>/.*)", re.DOTALL)
_BROKEN_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")

_CALL_ERROR_STATUS = {
    "invalid-address": 400,
    "reentrant": 508,
    "too-large": 413,
    "timeout": 504,
    "failed": 502,
}
_BINARY = ("content-type", "application/octet-stream")
_TEXT = ("content-type", "text/plain; charset=utf-8")
_RELAYED = ("wkflow-relayed", "1")


@dataclass(frozen=True, slots=True)
class Reply:
    """An HTTP response. Whoever writes it adds its length."""

    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes


def refusal(status: int, reason: str, *headers: tuple[str, str]) -> Reply:
    """The gateway's own answer, which no client takes for the instance's (H4)."""
    return Reply(status, (_TEXT, *headers), f"{reason}\n".encode("utf-8", "replace"))


def check_token(authorization: bytes | None, token: str) -> Reply | None:
    """The 401 for an ``Authorization`` header that lacks the token. Compares in constant time."""
    scheme, _, offered = (authorization or b"").partition(b" ")
    offered = offered.strip(b" ")
    if offered and scheme.lower() == b"bearer" and hmac.compare_digest(offered, token.encode()):
        return None
    reason = "wrong token" if offered else "a token is needed: give one, or set WKFLOW_TOKEN"
    return refusal(401, reason, ("www-authenticate", "Bearer"))


def check_access(
    authorization: bytes | None, token: str, admin_token: str | None, *, for_admin: bool
) -> Reply | None:
    """The refusal of a request whose token is not good enough. The admin's is good for all.

    A record holds every input and result, so with no admin token nobody gets an admin's route.
    """
    if admin_token and check_token(authorization, admin_token) is None:
        return None
    refused = check_token(authorization, token)
    if refused or not for_admin:
        return refused
    if admin_token:
        return refusal(403, "this needs the token that is in WKFLOW_ADMIN_TOKEN")
    return refusal(403, "this needs WKFLOW_ADMIN_TOKEN, and the server has none")


def is_admin_target(target: str) -> bool:
    """Whether a request may reach an actor's admin routes, however a host tidies its path."""
    path = unquote(target.partition("?")[0]).lower().replace("\\", "/")
    # Wherever ".." or an empty segment puts them, these three must be there, in this order.
    segments = iter(path.split("/")[2:])
    return all(name in segments for name in ("wkflow", "v1", "admin"))


def parse_call(method: str, target: str, body: bytes, deadline: float) -> Request | Reply:
    """The call that a request stands for (H1), or the reply to one that stands for none.

    ``target`` is the path and query as they were sent. The address is checked once it is decoded,
    so no escape can reach another actor. What follows the id is passed on untouched.
    """
    parts = _CALL.fullmatch(target)
    if parts is None:
        return refusal(404, "not a call: expected /call/<class>/<id>/<path>")
    if _BROKEN_ESCAPE.search(target, 0, parts.end("id")):
        return refusal(400, "a % in an address must be followed by two hex digits")
    class_name, id = _decode(parts["class_name"]), _decode(parts["id"])
    try:
        check_address(class_name, id)
        check_sizes(body)
    except CallError as error:
        return reply_for(error)
    return Request(f"{class_name}/{id}", method, parts["path"], body, deadline)


def relay(transport: Transport, request: Request) -> Reply:
    """Make the call, once."""
    try:
        return reply_for(transport.call(request))
    except CallError as error:
        return reply_for(error)


def reply_for(outcome: Answer | CallError) -> Reply:
    """The reply that carries an answer (H2) or a call error (H3).

    ``Retry-After`` is only ever the host's own: it tells a client that it may resend an event.
    """
    if isinstance(outcome, CallError):
        return Reply(
            _CALL_ERROR_STATUS[outcome.kind],
            (_TEXT, ("wkflow-call-error", outcome.kind)),
            outcome.detail.encode("utf-8", "replace"),
        )
    headers: tuple[tuple[str, str], ...] = (_BINARY if outcome.status == 200 else _TEXT, _RELAYED)
    if outcome.retry_after is not None:
        headers += (("retry-after", str(outcome.retry_after)),)
    return Reply(outcome.status, headers, outcome.body)


def _decode(segment: str) -> str:
    raw = unquote_to_bytes(segment.encode("utf-8", "surrogatepass"))
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        # A2 looks at the length first, so this stand-in is as long: a surrogate counts as 3 bytes.
        return "\ud800" + "?" * (len(raw) - 3)
