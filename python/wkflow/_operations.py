"""The operations and waiting (Q, W, X): every decision that a client makes.

They are coroutines over two primitives, a call and a sleep. `AsyncClient` awaits them. `Client`
gives them primitives that block instead of suspending, so they run to the end in one step.
"""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from wkflow._core import arguments, bodies, clock, codec, errors, wire
from wkflow._core.address import MAX_BODY_BYTES, check_address, check_sizes
from wkflow._core.call import Answer, CallError, Request
from wkflow._core.errors import WorkflowError
from wkflow._core.wire import Status

_FIRST_POLL_S = 0.001
_LONGEST_POLL_S = 1.0
_POLL_GROWTH = 1.5
_LAST_POLL_S = 0.02  # With less time left than this, a poll would hardly be answered.


@dataclass(frozen=True, slots=True)
class Operations:
    class_name: str
    timeout: float
    call: Callable[[Request], Awaitable[Answer]]
    sleep: Callable[[float], Awaitable[None]]

    async def start(self, id: str, input: object) -> Status:
        return _status_of(await self._send(id, wire.START, bodies.encode("input", input)))

    async def status(self, id: str) -> Status:
        return _status_of(await self._send(id, wire.STATUS))

    async def send_event(self, id: str, name: str, payload: object, key: str | None) -> None:
        event_name = arguments.utf8("name", name)
        body = bodies.encode("payload", payload)
        if key is None:
            _body_of(await self._send(id, wire.event_route(event_name), body, event_name))
            return
        event_key = arguments.utf8("key", key)
        if not 1 <= len(event_key) <= wire.MAX_KEY_BYTES:
            raise WorkflowError("refused", "event key must be 1 to 512 bytes", 400)
        answer = await self._send(id, wire.event_route(event_name, event_key), body, event_name)
        if answer.status != 200:
            raise errors.extension_error(answer, "events with a key")

    async def progress(self, id: str, returns: object) -> object:
        codec.check_body_type(returns)
        answer = await self._send(id, wire.PROGRESS)
        if answer.status != 200:
            raise errors.extension_error(answer, "progress")
        try:
            progress = wire.decode_progress(answer.body)
        except wire.MalformedFrame as cause:
            raise errors.malformed_error("progress") from cause
        return bodies.decode("progress", progress, returns)

    async def cancel(self, id: str) -> Status:
        return _status_of(await self._send(id, wire.CANCEL))

    async def wait(self, id: str, timeout: float | None, event: str | None) -> Status:
        timeout = math.inf if timeout is None else arguments.seconds("timeout", timeout)
        if event is not None:
            arguments.utf8("event", event)
        deadline = clock.monotonic() + timeout
        poll_deadline = deadline if timeout > 0 else math.inf
        interval = _FIRST_POLL_S

        seen = await self._poll(id, poll_deadline)
        while not (isinstance(seen, Status) and _reached(seen, event)):
            left = deadline - clock.monotonic()
            if left < _LAST_POLL_S:
                await self.sleep(max(left, 0))
                if isinstance(seen, WorkflowError):
                    raise seen
                raise errors.wait_timeout(f"{self.class_name}/{id}", timeout, event, seen)
            # Never more than half of what is left, so that a late change is still seen.
            await self.sleep(min(interval, left / 2))
            interval = min(interval * _POLL_GROWTH, _LONGEST_POLL_S)
            polled = await self._poll(id, poll_deadline)
            # A failure never replaces a status, and the wait's own deadline never hides a failure.
            if isinstance(polled, Status) or (
                isinstance(seen, WorkflowError) and clock.monotonic() < deadline
            ):
                seen = polled
        return seen

    async def _poll(self, id: str, deadline: float) -> Status | WorkflowError:
        """A status, or a failure that may pass (W3). Any other failure is raised."""
        try:
            answer = await self._send(id, wire.STATUS, deadline=deadline)
        except WorkflowError as error:
            if isinstance(error.__cause__, CallError) and error.__cause__.transient:
                return error
            raise
        return errors.answer_error(answer) if answer.nothing_ran else _status_of(answer)

    async def _send(
        self,
        id: str,
        route: tuple[str, str],
        body: bytes = b"",
        event_name: bytes = b"",
        deadline: float = math.inf,
    ) -> Answer:
        id = arguments.text("id", id)
        address = f"{self.class_name}/{id}"
        deadline = min(deadline, clock.monotonic() + self.timeout)
        try:
            check_address(self.class_name, id)
            check_sizes(body, event_name)
            answer = await self.call(
                Request(address, route[0], route[1], body, clock.export_deadline(deadline))
            )
            if len(answer.body) > MAX_BODY_BYTES:
                raise CallError("too-large")
        except CallError as cause:
            raise errors.call_error(address, cause) from cause
        return answer


def _reached(status: Status, event: str | None) -> bool:
    return status.is_finished or event in status.waiting_for


def _body_of(answer: Answer) -> bytes:
    if answer.status != 200:
        raise errors.answer_error(answer)
    return answer.body


def _status_of(answer: Answer) -> Status:
    try:
        return wire.decode_status(_body_of(answer))
    except wire.MalformedFrame as cause:
        raise errors.malformed_error("status") from cause
