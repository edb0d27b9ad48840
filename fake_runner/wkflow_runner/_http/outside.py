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
from wkflow_runner._runner.core import Core
from wkflow_runner._wasm.component import Component, FromOutside

_ACTOR = re.compile(r"/actor/(?P<class_name>[^/?]+)/(?P<id>[^/?]+)/?(?P<rest>.*)")
_STATUS = {"invalid-address": 400, "timeout": 504}


class ComponentRequest(NamedTuple):
    """With no address, it is the front's."""

    address: Address | None
    target: str


class ComponentRoutes:
    def __init__(self, core: Core, front: Component | None, *, has_token: bool) -> None:
        self._core = core
        self._front = core.components.front(front, core.call) if front else None
        self._has_token = has_token

    def route(self, target: str) -> ComponentRequest | Reply | None:
        """None for a request that is the built-in gateway's."""
        parts = _ACTOR.fullmatch(target)
        if parts is None:
            is_the_fronts = self._front and not target.startswith("/actor/")
            return ComponentRequest(None, target) if is_the_fronts else None
        actors = self._core.components.classes.get(parts["class_name"])
        if actors is None:
            return refusal(403, "only other actors may use this workflow")  # R4
        if actors.component.internal:
            return refusal(403, "only other actors may use this class")
        id = unquote(parts["id"], errors="surrogateescape")
        return ComponentRequest(Address(actors.name, id), f"/{parts['rest']}")

    async def answer(
        self,
        request: ComponentRequest,
        method: str,
        sent: Iterable[tuple[bytes, bytes]],
        body: bytes,
    ) -> Reply:
        headers = [
            (name.decode(), value.decode("utf-8", "surrogateescape")) for name, value in sent
        ]
        if ("upgrade", "websocket") in ((name, value.lower()) for name, value in headers):
            return refusal(501, "the fake runner has no websockets")
        if request.address and self._has_token:  # That header was for the runner.
            headers = [header for header in headers if header[0] != "authorization"]
        message = FromOutside(method, request.target, body, tuple(headers))
        try:
            if request.address:
                deadline = monotonic() + CALL_TIMEOUT_S
                return _reply(await self._core.host.acall(request.address, message, deadline))
            assert self._front is not None
            return _reply(await asyncio.wrap_future(on_a_thread(partial(self._front, message))))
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
