"""One instance of a component: its memory, handles and output, and the limits on an event."""

from __future__ import annotations

import itertools
import re
import struct
from typing import Any

from wasmtime import Store, WasmtimeError
from wasmtime.component import Func, Instance

from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm import bridge, limits
from wkflow_runner._wasm.compiling import engine
from wkflow_runner._wasm.context import Context, World
from wkflow_runner._wasm.limits import MIB, Budget, Trap
from wkflow_runner._wasm.program import HANDLE, TYPE_NUMBERS, Program
from wkflow_runner._wasm.wasi_http import BodyTooLarge, IncomingRequest, ResponseOutparam
from wkflow_runner._wasm.wasi_io import Resource, Source

_TABLE_ELEMENTS = 1_000_000
_TABLES = 64
_NUMBERED = re.compile(r"^\s*(\d+: )?(wasm trap: )?")


class Sandbox(Context):
    """It is instantiated by its first `invoke`, and is of no use after a `Trap`."""

    def __init__(self, program: Program, world: World, budget: Budget) -> None:
        super().__init__(world, budget)
        self.program = program
        self.fuel_used = self.host_calls = 0
        """By the latest `invoke`. Dropping a handle counts as a call."""
        self.trapped = False
        self.store = Store(engine())
        bridge.let_guest_pass(self.store, limits.CARRIED_BYTES)
        self.store.set_limits(
            limits.MEMORY_BYTES, _TABLE_ELEMENTS, limits.CORE_INSTANCES, _TABLES, limits.MEMORIES
        )
        self._bridge = bridge.Bridge(self.store, self)
        self._instance: Instance | None = None
        self._functions: dict[str, Func] = {}
        self._held: dict[int, Resource] = {}
        self._numbers = itertools.count(1)

    @property
    def must_be_dropped(self) -> bool:
        """Some toolchains leak a handle in each request. That must not fail a later one."""
        return self.trapped or len(self._held) > limits.HANDLES // 2

    def close(self) -> None:
        self.store.close()
        del self._bridge, self._held  # With no cycle left, it needs no garbage collection.

    def invoke(self, export: str, *arguments: Any) -> Any:
        """Call an export, as one event with a budget of its own."""
        self.deadline = monotonic() + self.budget.wall_s
        self.calls_deadline = self.deadline - self.budget.after_calls_s
        # Fuel also stands for the wall clock, which only a call to the host looks at.
        fuel = int(min(self.budget.cpu_ms, self.budget.wall_s * 1000) * limits.FUEL_PER_MS)
        self.trapped, self.host_calls = True, 0
        try:
            if export not in self._functions:
                self.store.set_fuel(fuel)
                self._functions[export] = self._find(export)
            self.store.set_fuel(fuel)
            signature = self.program.signature(export)
            result = self._bridge.call(self._functions[export], signature, arguments)
        except WasmtimeError as error:
            raise self._explained(str(error)) from None
        except (TypeError, ValueError, LookupError, AttributeError, struct.error) as error:
            # WASI's signatures are not checked when they are linked.
            raise Trap(
                f"the host could not serve its call: {escape_for_log(repr(error))}"
            ) from error
        finally:
            self.fuel_used = fuel - self.store.get_fuel()
            for output in self.outputs:
                output.end_event()
        self.trapped = False
        return result

    def handle(self, message: Message, body: Source | None = None) -> Response:
        """Answer a request, or raise `CallError`. A finished response outlives a later trap.

        ``body``, if given, takes the place of the message's.
        """
        out, trap = ResponseOutparam(), None
        try:
            self.invoke(HANDLE, IncomingRequest(message, body), out)
        except Trap as error:
            trap = error
            log.error("%s: a request trapped: %s", escape_for_log(str(self.world.address)), error)
        if isinstance(trap, BodyTooLarge):
            raise CallError("too-large")
        response: Any
        case, response = out.outcome or ("", None)
        if case == "ok" and (response.contents is None or response.contents.is_whole):
            data = bytes(response.contents.data) if response.contents else b""
            return Response(response.status, data, response.sent_headers)
        if trap:
            raise CallError("failed", f"the actor trapped: {trap}")
        if case == "err":
            raise CallError("failed", f"the actor answered with the error {response[0]}")
        raise CallError(
            "failed", f"the actor {'did not finish its' if case else 'set no'} response"
        )

    def _find(self, export: str) -> Func:
        if self._instance is None:
            linker, component = self.program.linker, self.program.component
            self._instance = bridge.instantiate(
                self._bridge, lambda: linker.instantiate(self.store, component)
            )
        function = self._instance.get_func(self.store, self.program.exports[export].place)
        assert function is not None
        return function

    def _explained(self, report: str) -> Trap:
        cause = _NUMBERED.sub("", report.strip().splitlines()[-1])
        memory = f"the limit of {limits.MEMORY_BYTES // MIB} MiB"
        if "all fuel consumed" in cause:
            return Trap(f"it used more than the limit of {self.budget.cpu_ms} ms of CPU")
        if "hostcall" in cause:
            return Trap(
                f"it passed the host more than the limit of {limits.CARRIED_BYTES // MIB} MiB"
                " in one piece"
            )
        if "memory minimum size" in cause:
            return Trap(f"its memory starts out past {memory}")
        if "unreachable" in cause:  # wasmtime does not tell whether it refused memory.
            return Trap(f"it aborted, as after a panic or when refused memory past {memory}")
        return Trap(escape_for_log(cause))

    # The rest is the bridge's side.

    def begin_host_call(self) -> None:
        self.host_calls += 1
        if monotonic() > self.deadline:
            self.check_time()

    def give(self, resource: Resource) -> tuple[int, int]:
        if len(self._held) >= limits.HANDLES:
            raise Trap(f"it held more than the limit of {limits.HANDLES:,} handles")
        number = next(self._numbers)
        self._held[number] = resource
        if resource.parent:
            resource.parent.children += 1
        return number, TYPE_NUMBERS[type(resource)]

    def look_up(self, number: int) -> Resource:
        return self._held[number]

    def take(self, number: int) -> Resource:
        resource = self._held.pop(number)
        if resource.children:
            raise Trap(f"it gave up a handle ({type(resource).__name__}) before that one's child")
        if resource.parent:
            resource.parent.children -= 1
        return resource
