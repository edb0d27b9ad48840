"""What clients reach: the gateway (H1 to H3), and components that answer for themselves."""

from __future__ import annotations

import re
from typing import TypeAlias

import attrs
from starlette.types import Receive, Scope, Send

from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.call import CallError, Request
from wkflow._core.clock import export_deadline, monotonic
from wkflow._core.gateway import Reply, is_admin_target, parse_call, refusal, reply_for
from wkflow_runner._host.host import CALL_TIMEOUT_S
from wkflow_runner._http import guards
from wkflow_runner._http.asgi import headers_of, read_body, send_reply, target_of
from wkflow_runner._http.connection import raw_connection
from wkflow_runner._http.outside import ComponentRequest, ComponentRoutes, sendable
from wkflow_runner._http.settings import Settings
from wkflow_runner._runner.runner import Runner
from wkflow_runner._wasm.component import Component

Call: TypeAlias = Request | ComponentRequest | Reply
"""What a request asks for, or the reply to one that asks for nothing."""

_CALL_IN_A_CALL = re.compile(r"/call/([^?]*/)?call/[^/?]+/[^/?]+/(wasmkeep-workflow|wkflow)/v1/.*")


class Gateway:
    """An ASGI application."""

    def __init__(self, runner: Runner, settings: Settings, front: Component | None) -> None:
        self.settings = settings
        self._runner = runner
        self._components = ComponentRoutes(runner.core, front, has_token=bool(settings.token))
        # A front that is our gateway has an admin token of its own, which must get through to it.
        self._for_the_front = settings
        if front and settings.token and (admin_token := front.env.get("WKFLOW_ADMIN_TOKEN")):
            self._for_the_front = attrs.evolve(settings, admin_token=admin_token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        target = target_of(scope)
        body = await self.admit(scope, receive, target)
        if isinstance(body, Reply):
            await send_reply(send, body)
        else:
            await send_reply(send, await self.make(scope, self.route(scope, target), body))

    async def admit(self, scope: Scope, receive: Receive, target: str) -> bytes | Reply:
        """The request's body, or its refusal."""
        headers = headers_of(scope)
        settings = self.settings if target.startswith("/actor/") else self._for_the_front
        if refused := guards.check(settings, headers, for_admin=is_admin_target(target)):
            return refused
        body = await read_body(headers, receive, MAX_BODY_BYTES)
        return reply_for(CallError("too-large")) if body is None else body

    def route(self, scope: Scope, target: str) -> Call:
        if (request := self._components.route(target)) is not None:
            return request
        # Relayed, this would get R2's 404 for another route, which clients read as "unknown".
        if _CALL_IN_A_CALL.fullmatch(target):
            return refusal(404, "not a call: the base URL must end before /call")
        return parse_call(scope["method"], target, b"", 0.0)

    async def make(self, scope: Scope, call: Call, body: bytes) -> Reply:
        if isinstance(call, Reply):
            return call
        connection = raw_connection(scope).connection
        connection.working = True
        try:
            if isinstance(call, ComponentRequest):
                return await self._components.answer(call, scope["method"], scope["headers"], body)
            deadline = export_deadline(monotonic() + CALL_TIMEOUT_S)
            request = Request(call.address, call.method, call.path, body, deadline)
            return sendable(reply_for(await self._runner.acall(request)))
        except CallError as error:
            return reply_for(error)
        finally:
            connection.working = False
