"""Requests from outside that a component answers itself: at ``/actor/``, or as the front."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from wkflow._core.address import Address
from wkflow._core.call import CallError, Response
from wkflow._core.clock import monotonic
from wkflow._core.gateway import Reply, refusal
from wkflow_runner._host.host import CALL_TIMEOUT_S
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._http.site import Site
from wkflow_runner._wasm.component import FromOutside

_ACTOR = re.compile(r"/actor/(?P<class_name>[^/?]+)/(?P<id>[^/?]+)/?(?P<rest>.*)")
_STATUS = {"invalid-address": 400, "timeout": 504}


class Visit(NamedTuple):
    """With no address, it is the front's."""

    address: Address | None
    target: str


def route(site: Site, target: str) -> Visit | Reply | None:
    """None for a request that is the built-in gateway's."""
    parts = _ACTOR.fullmatch(target)
    if parts is None:
        return Visit(None, target) if site.front and not target.startswith("/actor/") else None
    actors = site.runner.core.components.classes.get(parts["class_name"])
    if actors is None:
        return refusal(403, "only other actors may use this workflow")  # R4
    if actors.component.internal:
        return refusal(403, "only other actors may use this class")
    id = unquote(parts["id"], errors="surrogateescape")
    return Visit(Address(actors.name, id), f"/{parts['rest']}")


async def answer(
    site: Site, visit: Visit, method: str, sent: Iterable[tuple[bytes, bytes]], body: bytes
) -> Reply:
    headers = [(name.decode(), value.decode("utf-8", "surrogateescape")) for name, value in sent]
    if ("upgrade", "websocket") in ((name, value.lower()) for name, value in headers):
        return refusal(501, "the fake runner has no websockets")
    if visit.address and site.settings.token:  # That header was for the runner.
        headers = [header for header in headers if header[0] != "authorization"]
    message = FromOutside(method, visit.target, body, tuple(headers))
    try:
        if visit.address:
            deadline = monotonic() + CALL_TIMEOUT_S
            return _reply(await site.runner.core.host.acall(visit.address, message, deadline))
        assert site.front is not None
        return _reply(await asyncio.wrap_future(on_a_thread(partial(site.front, message))))
    except CallError as error:
        return refusal(_STATUS.get(error.kind, 500), error.detail or error.kind)


def _reply(response: Response) -> Reply:
    status, body, headers = response
    headers = tuple(
        (name, value.encode("utf-8", "replace").decode())
        for name, value in headers
        if name != "content-length"
    )
    return sendable(Reply(status, headers, body))


def sendable(reply: Reply) -> Reply:
    """A component may answer with what is no final response in HTTP."""
    if not 200 <= reply.status <= 599:
        return refusal(500, f"the component answered with the status {reply.status}")
    return Reply(reply.status, reply.headers, b"") if reply.status in (204, 304) else reply
