"""The gateway of a runner under test: it logs each request, and follows a script of faults."""

from __future__ import annotations

import time

from starlette.types import Receive, Scope, Send

from wkflow._core.call import Request
from wkflow._core.gateway import Reply, check_token, parse_call
from wkflow._core.wire import operation_of
from wkflow_runner._http.asgi import send_reply, target_of
from wkflow_runner._http.calls import Call, Gateway
from wkflow_runner._http.connection import raw_connection
from wkflow_runner._http.listener import Listener
from wkflow_runner._http.outside import ComponentRequest
from wkflow_runner._http.settings import Settings
from wkflow_runner._runner.runner import Runner
from wkflow_runner._testing.delivery import deliver
from wkflow_runner._testing.faults import FaultScript
from wkflow_runner._testing.request_log import LoggedRequest, RequestLog
from wkflow_runner._wasm.component import Component


class FaultyGateway(Gateway):
    def __init__(self, runner: Runner, settings: Settings, front: Component | None) -> None:
        super().__init__(runner, settings, front)
        self.faults = FaultScript()
        self.log = RequestLog()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        target = target_of(scope)
        call = self.route(scope, target)
        logged = self._log(scope, call)
        body = await self.admit(scope, receive, target)
        if isinstance(body, Reply):
            await send_reply(send, self._log_reply(logged, body))
            return
        logged.body = body
        self.log.grew(logged, len(body))

        fault = self.faults.take(logged)
        if fault is None:
            await send_reply(send, self._log_reply(logged, await self.make(scope, call, body)))
            return

        logged.fault = fault.kind
        made = await self.make(scope, call, body) if fault.makes_call else None
        reply = made if fault.kind == "pass" else fault.canned
        if isinstance(reply, Reply):
            self._log_reply(logged, reply)
        if fault.delivery.refuse_ms is not None:
            listener: Listener = scope["state"]["listener"]
            await listener.refuse(fault.delivery.refuse_ms)
        await deliver(raw_connection(scope), reply or b"", fault.delivery)

    def _log(self, scope: Scope, call: Call) -> LoggedRequest:
        raw = raw_connection(scope)
        address = operation = None
        if isinstance(call, ComponentRequest):
            if call.address:
                address = raw.connection.address = str(call.address)
            else:  # Faults match a call to a gateway by its address and operation.
                call = parse_call(scope["method"], call.target, b"", 0.0)
        if isinstance(call, Request):
            address = raw.connection.address = call.address
            operation = operation_of(call.method, call.path)
        headers = [self._without_secrets(name, value) for name, value in scope["headers"]]
        logged = LoggedRequest(
            number=next(self.log.numbers),
            connection=raw.connection.number,
            reused=raw.reused,
            at=time.monotonic(),
            method=scope["method"],
            target=raw.target.decode("latin-1"),
            headers=headers,
            address=address,
            operation=operation,
        )
        self.log.add(logged, len(logged.target) + sum(len(n) + len(v) for n, v in headers))
        return logged

    def _without_secrets(self, name: bytes, value: bytes) -> tuple[str, str]:
        if name == b"authorization":
            token = self.settings.token
            is_right = token is not None and check_token(value, token) is None
            value = value.partition(b" ")[0] + b" <token>" if is_right else b"<wrong>"
        elif name in (b"cookie", b"proxy-authorization"):
            value = b"<hidden>"
        return name.decode("latin-1"), value.decode("latin-1")

    def _log_reply(self, logged: LoggedRequest, reply: Reply) -> Reply:
        logged.reply = reply
        self.log.grew(logged, len(reply.body))
        return reply
