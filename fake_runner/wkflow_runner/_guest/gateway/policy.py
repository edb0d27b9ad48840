"""What the gateway lets through. It does no I/O: the component supplies the request and the host.

H1 to H3 are `wkflow._core.gateway`, which the fake runner serves too. A real host has other
actors and other routes, so this adds the settings and the lists of what may be reached.
"""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Callable, Iterable

from wkflow import Answer, CallError, Request, Transport
from wkflow._core import wire
from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.gateway import (
    Reply,
    check_access,
    is_admin_target,
    parse_call,
    refusal,
    reply_for,
)
from wkflow_runner._errors import BadSetting
from wkflow_runner._guest.gateway.settings import read_settings

# Wider than Q5, so that R3's refusal of a bad name comes from the instance, as it does on the fake.
_EVENT_PATH = re.compile(
    rf"{wire.EVENT[1]}(\?name=[0-9A-Za-z]*)?|{wire.KEYED_EVENT[1]}(\?[0-9A-Za-z=&]*)?"
)
_ADMIN_PATH = re.compile(rf"{wire.ADMIN_PREFIX}[0-9a-z/-]+(\?[\w=&%.~+-]*)?", re.ASCII)
_CLASSES = ("GET", f"{wire.ADMIN_PREFIX}classes")


@dataclasses.dataclass(frozen=True, slots=True)
class Incoming:
    """All that the gateway reads of an HTTP request."""

    method: str
    target: str
    authorization: bytes | None
    declared_length: int | None
    chunks: Iterable[bytes]
    """The body, read only for a call that will be relayed. It may raise `ConnectionError`."""


def answer(incoming: Incoming, get_setting: Callable[[str], str | None], host: Transport) -> Reply:
    """Relay the request once, or refuse it with a reply that cannot pass for the instance's."""
    try:
        settings = read_settings(get_setting)
    except BadSetting as problem:
        # Not a 5xx: clients would retry that, and could not tell that their event was not sent.
        return refusal(403, f"the gateway is not configured: {problem}")
    wants_classes = (incoming.method, incoming.target) == _CLASSES
    tokens = (settings.token, settings.admin_token)
    for_admin = wants_classes or is_admin_target(incoming.target)
    if unauthorized := check_access(incoming.authorization, *tokens, for_admin=for_admin):
        return unauthorized
    if wants_classes:
        headers = (("content-type", "text/plain"), ("wkflow-gateway", "1"))
        return Reply(200, headers, "\n".join(sorted(settings.classes)).encode())

    request = parse_call(incoming.method, incoming.target, b"", deadline=math.inf)
    if isinstance(request, Reply):
        return request
    if request.address.partition("/")[0] not in settings.classes:
        # A6's words, so that a caller cannot learn which other classes the host serves.
        return reply_for(CallError("invalid-address", "no such actor class"))
    if not _is_workflow_route(request):
        return refusal(404, "the gateway relays only the routes of a workflow")

    try:
        body = _read_body(incoming)
    except CallError as too_large:
        return reply_for(too_large)
    except ConnectionError:
        return refusal(400, "the request's body ended early")
    return _relay(host, dataclasses.replace(request, body=body))


def _relay(host: Transport, request: Request) -> Reply:
    try:
        return reply_for(host.call(request))
    except CallError as error:
        if error.kind == "failed" and error.detail.startswith("front busy:"):
            # Too many calls wait on that actor. Nothing ran, so even an event may be sent again.
            return reply_for(Answer(503, error.detail.encode("utf-8", "replace"), retry_after=1))
        return reply_for(error)


def _is_workflow_route(request: Request) -> bool:
    if request.method == wire.EVENT[0] and _EVENT_PATH.fullmatch(request.path):
        return True
    if request.method in ("GET", "POST") and _ADMIN_PATH.fullmatch(request.path):
        return True
    return (request.method, request.path) in (wire.START, wire.STATUS, wire.CANCEL, wire.PROGRESS)


def _read_body(incoming: Incoming) -> bytes:
    declared = incoming.declared_length or 0
    if declared > MAX_BODY_BYTES:
        raise CallError("too-large")
    chunks, size = [], 0
    for chunk in incoming.chunks:
        size += len(chunk)
        if size > MAX_BODY_BYTES:
            raise CallError("too-large")
        chunks.append(chunk)
    if size < declared:
        raise ConnectionError
    return b"".join(chunks)
