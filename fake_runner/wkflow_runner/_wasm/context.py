"""What the host's functions know of the instance that calls them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext

import attrs

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._wasm.limits import Budget, Trap
from wkflow_runner._wasm.outbound import Outbound, OutboundRequest, Outcome, Timeouts
from wkflow_runner._wasm.output import Output
from wkflow_runner._wasm.storage import Storage


@attrs.frozen
class World:
    """All that an instance can reach."""

    address: Address
    call: Callable[[list[tuple[str, Message]], float], list[Response | CallError]]
    """Makes calls at once, by a deadline."""
    now: Callable[[], int] = lambda: time.time_ns() // 1_000_000
    env: Mapping[str, str] = attrs.Factory(dict)
    fetch: Callable[[OutboundRequest, Timeouts], Future[Outcome]] = attrs.Factory(
        lambda: Outbound().fetch
    )
    may_block: Callable[[], AbstractContextManager[None]] = nullcontext
    """Is around a wait, so that other actors get a thread meanwhile."""
    storage: Storage | None = None


class Context:
    def __init__(self, world: World, budget: Budget) -> None:
        self.world, self.budget = world, budget
        self.made_at = self.deadline = self.calls_deadline = monotonic()
        self.woken = threading.Event()
        """Set when a pollable may have become ready."""
        self.requests: set[object] = set()
        """Those that are in flight."""
        self.outputs = Output(world.address), Output(world.address)
        self.stdin: Callable[[int], bytes] = lambda _: b""
        self.stdout: Callable[[bytes], object] = self.outputs[0].write
        self.stderr: Callable[[bytes], object] = self.outputs[1].write

    def check_time(self) -> None:
        if monotonic() > self.deadline:
            raise Trap(f"it took more than the limit of {self.budget.wall_s:g} s of wall time")
