"""`InstanceHost` and `Worker` on the host's imports."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from typing import Any, AnyStr, TypeVar, cast

from componentize_py_types import Err
from wit_world.imports import actors, env

from wkflow._core.address import Address
from wkflow._core.call import CallError, CallErrorKind, Message, Response
from wkflow_runner._guest.loop import outside_any_loop
from wkflow_runner._guest.stopwatch import stopwatch

T = TypeVar("T")

_CALL_ERRORS: dict[type, CallErrorKind] = {
    actors.CallError_InvalidAddress: "invalid-address",
    actors.CallError_Reentrant: "reentrant",
    actors.CallError_TooLarge: "too-large",
    actors.CallError_Timeout: "timeout",
    actors.CallError_Failed: "failed",
}

# An event has 50 ms of CPU. No step begins later than this, so that it has the rest.
_STEPS_BEGIN_UNTIL_MS = 15
# After a replay that takes longer, steps still begin for this long, or a run would make only one.
_LEAST_MS_FOR_STEPS = 4
# Recording a position takes CPU time that the stopwatch does not see.
_MS_TO_RECORD_A_POSITION = 0.15
# So many items of a map may join those that are waiting, whatever the stopwatch says.
_ITEMS_THAT_OVERLAP = 16
_LARGE_BYTES = 65_536


def with_room_for_a_copy(value: AnyStr) -> AnyStr:
    """Raise `MemoryError` here. With no room, componentize-py would copy it to address 0."""
    if len(value) > _LARGE_BYTES:
        bytes(len(value))
    return value


class _WallClock:
    """A reading is a call to the host, so a run keeps its latest one until it has made a step."""

    _keeps = False
    _reading: int | None = None

    def now(self) -> int:
        reading = self._reading or time.time_ns() // 1_000_000
        if self._keeps:
            self._reading = reading
        return reading

    def during(self, work: Callable[[], T], *, reading: int | None) -> T:
        """With no ``reading`` to begin from, none is kept."""
        before, self._keeps, self._reading = self._keeps, reading is not None, reading
        try:
            return work()
        finally:
            self._keeps, self._reading = before, None


wall_clock = _WallClock()


class GuestHost:
    now = staticmethod(wall_clock.now)

    def lock_of(self, id: str) -> AbstractContextManager[None]:
        return nullcontext()  # An actor has one event at a time.

    def worker(self) -> Worker:
        return Worker()

    def call(self, address: Address, message: Message) -> Response:
        body = with_room_for_a_copy(message.body)
        request = actors.Request(message.method, message.path, list(message.headers), body)
        try:
            with stopwatch.stopped:
                response = actors.call(str(address), request)
        except Err as error:
            kind, detail = _CALL_ERRORS[type(error.value)], getattr(error.value, "value", "")
            raise CallError(kind, detail) from None
        headers = tuple((name.lower(), value) for name, value in response.headers)
        return Response(response.status, response.body, headers)

    def env(self, name: str) -> str | None:
        return cast("str | None", env.get(name))


class Worker:
    """Of one run. There is one thread, so everything is called in place."""

    now = staticmethod(wall_clock.now)

    def __init__(self) -> None:
        self._ends_at_ms: float | None = None
        self._async_items = self._items_waiting = 0

    def should_pause(self, moved: int) -> bool:
        used_ms = stopwatch.ms()
        if self._ends_at_ms is None:
            self._ends_at_ms = max(_STEPS_BEGIN_UNTIL_MS, used_ms + _LEAST_MS_FOR_STEPS)
        if self._items_waiting and self._async_items < _ITEMS_THAT_OVERLAP:
            return False
        return moved > 0 and used_ms + moved * _MS_TO_RECORD_A_POSITION > self._ends_at_ms

    def is_interrupt(self, error: BaseException) -> bool:
        """Ending the event with a trap gives the next attempt a fresh memory.

        That matters, because componentize-py never frees bytes that were handed to the host.
        """
        return isinstance(error, MemoryError)

    def call_step(self, function: Callable[[], T]) -> T:
        return wall_clock.during(function, reading=None)

    async def call_beside(self, function: Callable[[], T], blocks: bool) -> T:
        with outside_any_loop():
            value = function()
        return cast(T, self._counted(value)) if inspect.isawaitable(value) else value

    def run_async(self, work: Coroutine[Any, Any, T]) -> T:
        with outside_any_loop():
            return wall_clock.during(lambda: asyncio.run(work), reading=None)

    async def _counted(self, item: Awaitable[T]) -> T:
        self._async_items += 1
        self._items_waiting += 1
        try:
            return await item
        finally:
            self._items_waiting -= 1
