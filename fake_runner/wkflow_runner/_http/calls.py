"""What clients reach: the gateway (H1 to H3) and R4, with the request log and the faults."""

from __future__ import annotations

import dataclasses
import re
import time
from collections.abc import Mapping

import attrs
from starlette.types import Receive, Scope, Send

from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.call import CallError, Request
from wkflow._core.clock import export_deadline, monotonic
from wkflow._core.gateway import Reply, check_token, parse_call, refusal, reply_for
from wkflow._core.wire import operation_of
from wkflow_runner._host.host import CALL_TIMEOUT_S
from wkflow_runner._http import outside
from wkflow_runner._http.asgi import read_body, send_reply
from wkflow_runner._http.connection import Line
from wkflow_runner._http.delivery import deliver
from wkflow_runner._http.request_log import Seen
from wkflow_runner._http.site import Site

_CALL_IN_A_CALL = re.compile(r"/call/([^?]*/)?call/[^/?]+/[^/?]+/wasmkeep-workflow/v1/.*")


@attrs.define
class Exchange:
    """One request, from its head to its reply."""

    site: Site
    scope: Scope
    line: Line
    headers: Mapping[bytes, bytes]

    async def serve(self, target: str, refused: Reply | None, receive: Receive, send: Send) -> None:
        """``target`` is without the base path. ``refused`` is the guards' answer, if any."""
        call = self._route(target)
        seen = self._log(call)
        body = None if refused else await read_body(self.headers, receive, MAX_BODY_BYTES)
        if body is None:
            await send_reply(send, self._note(seen, refused or reply_for(CallError("too-large"))))
            return
        seen.body = body
        self.site.log.grew(seen, len(body))

        fault = self.site.script.take(seen)
        if fault is None:
            await send_reply(send, self._note(seen, await self._make(call, body)))
            return

        seen.fault = fault.kind
        made = await self._make(call, body) if fault.makes_call else None
        reply = made if fault.kind == "pass" else fault.canned
        if isinstance(reply, Reply):
            self._note(seen, reply)
        if fault.delivery.refuse_ms is not None:
            await self.site.listener.refuse(fault.delivery.refuse_ms)
        await deliver(self.line, reply or b"", fault.delivery)

    def _route(self, target: str) -> Request | outside.Visit | Reply:
        if (visit := outside.route(self.site, target)) is not None:
            return visit
        # Relayed, this would get R2's 404 for another route, which clients read as "unknown".
        if _CALL_IN_A_CALL.fullmatch(target):
            return refusal(404, "not a call: the base URL must end before /call")
        return parse_call(self.scope["method"], target, b"", 0.0)

    async def _make(self, call: Request | outside.Visit | Reply, body: bytes) -> Reply:
        if isinstance(call, Reply):
            return call
        self.line.connection.working = True
        try:
            if isinstance(call, outside.Visit):
                method, headers = self.scope["method"], self.scope["headers"]
                return await outside.answer(self.site, call, method, headers, body)
            deadline = export_deadline(monotonic() + CALL_TIMEOUT_S)
            request = dataclasses.replace(call, body=body, deadline=deadline)
            return outside.sendable(reply_for(await self.site.runner.acall(request)))
        except CallError as error:
            return reply_for(error)
        finally:
            self.line.connection.working = False

    def _log(self, call: Request | outside.Visit | Reply) -> Seen:
        address = operation = None
        if isinstance(call, outside.Visit):
            if call.address:
                address = self.line.connection.address = str(call.address)
            else:  # Faults match a call to a gateway by its address and operation.
                call = parse_call(self.scope["method"], call.target, b"", 0.0)
        if isinstance(call, Request):
            address = self.line.connection.address = call.address
            operation = operation_of(call.method, call.path)
        headers = [self._shown(name, value) for name, value in self.scope["headers"]]
        seen = Seen(
            number=next(self.site.log.numbers),
            connection=self.line.connection.number,
            reused=self.line.reused,
            at=time.monotonic(),
            method=self.scope["method"],
            target=self.line.target.decode("latin-1"),
            headers=headers,
            address=address,
            operation=operation,
        )
        self.site.log.add(seen, len(seen.target) + sum(len(n) + len(v) for n, v in headers))
        return seen

    def _shown(self, name: bytes, value: bytes) -> tuple[str, str]:
        if name == b"authorization":
            token = self.site.settings.token
            is_right = token is not None and check_token(value, token) is None
            value = value.partition(b" ")[0] + b" <token>" if is_right else b"<wrong>"
        elif name in (b"cookie", b"proxy-authorization"):
            value = b"<hidden>"
        return name.decode("latin-1"), value.decode("latin-1")

    def _note(self, seen: Seen, reply: Reply) -> Reply:
        seen.reply = reply
        self.site.log.grew(seen, len(reply.body))
        return reply
