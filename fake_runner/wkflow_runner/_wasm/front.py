"""A front: a component with no state, which is instantiated for each request from outside."""

from __future__ import annotations

import functools
import threading

from wkflow._core.call import Message, Response
from wkflow_runner._host.host import Host
from wkflow_runner._wasm import calls
from wkflow_runner._wasm.component import Component
from wkflow_runner._wasm.context import World
from wkflow_runner._wasm.limits import FRONT_REQUESTS, Budget
from wkflow_runner._wasm.outbound import Outbound
from wkflow_runner._wasm.program import Program, load
from wkflow_runner._wasm.sandbox import Sandbox

_BUSY = Response(503, b"too many requests at once\n", (("retry-after", "1"),))


class Front:
    """It is safe to use from many threads. ``call`` takes the place of the host's."""

    def __init__(
        self, component: Component, host: Host, call: calls.Call, outbound: Outbound
    ) -> None:
        self._program = load(component.path, Program.check_front)
        self._budget = Budget(component.cpu_budget_ms)
        call_all = functools.partial(calls.call_all, host, call)
        self._world = World(calls.FRONT, call_all, host.now, component.env, outbound.fetch)
        self._slots = threading.Semaphore(FRONT_REQUESTS)

    def handle(self, message: Message) -> Response:
        """Raises `CallError` if the front gives no whole response."""
        if not self._slots.acquire(blocking=False):
            return _BUSY
        sandbox = Sandbox(self._program, self._world, self._budget)
        try:
            return sandbox.handle(message)
        finally:
            sandbox.close()
            self._slots.release()
