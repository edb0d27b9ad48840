"""Clients of a runner in the same process. On the manual clock they do not wait in vain."""

from __future__ import annotations

from typing import Protocol

import attrs

from wkflow import Answer, AsyncClient, Client, Request, Status, WaitTimeout, WorkflowError
from wkflow._core import arguments
from wkflow._core.call import CallError
from wkflow._core.clock import monotonic
from wkflow_runner._engine.values import quoted
from wkflow_runner._errors import UnknownInstance
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._log import describe_state, escape_for_log
from wkflow_runner._runner.core import Core

_MAX_LOST_POLLS = 1_000
_LET_OTHERS_RUN_S = 0.005


class LostReply(CallError):
    """The call was served, and a mock took its answer."""


class LocalRunner(Protocol):
    """What a client needs of its runner."""

    core: Core

    @property
    def clock(self) -> str: ...

    def call(self, request: Request) -> Answer: ...

    async def acall(self, request: Request) -> Answer: ...

    def history(self, class_name: str, id: str) -> History: ...


@attrs.frozen
class AsyncCalls:
    """An `AsyncTransport`."""

    runner: LocalRunner

    async def call(self, request: Request) -> Answer:
        return await self.runner.acall(request)


class ManualClient(Client):
    def __init__(self, runner: LocalRunner, class_name: str, timeout: float) -> None:
        super().__init__(class_name, timeout=timeout, transport=runner)
        self._runner = runner

    def wait(self, id: str, timeout: float | None = 60, event: str | None = None) -> Status:
        patience = _Patience(timeout)
        while True:
            polled_at = self._runner.core.host.now()
            try:
                return super().wait(id, 0, event)
            except WaitTimeout as early:
                if patience.is_over() or not _may_go_on(self._runner, polled_at):
                    raise _in_vain(self._runner, self.class_name, id, early.last_status) from None
            except WorkflowError as error:
                patience.bear(error)


class ManualAsyncClient(AsyncClient):
    def __init__(self, runner: LocalRunner, class_name: str, timeout: float) -> None:
        super().__init__(class_name, timeout=timeout, transport=AsyncCalls(runner))
        self._runner = runner

    async def wait(self, id: str, timeout: float | None = 60, event: str | None = None) -> Status:
        import asyncio  # Slow to import, and blocking programs do not need it.

        patience = _Patience(timeout)
        while True:
            # Counted before the poll, because a sender may come and go while it is answered.
            polled_at = self._runner.core.host.now()
            is_alone = len(asyncio.all_tasks()) == 1
            try:
                return await super().wait(id, 0, event)
            except WaitTimeout as early:
                status = early.last_status
            except WorkflowError as error:
                patience.bear(error)
                continue
            may_get_event = bool(status.waiting_for) and not is_alone
            if patience.is_over() or not (may_get_event or _may_go_on(self._runner, polled_at)):
                raise await asyncio.to_thread(_in_vain, self._runner, self.class_name, id, status)
            await asyncio.sleep(_LET_OTHERS_RUN_S)


class _Patience:
    def __init__(self, timeout: float | None) -> None:
        seconds = float("inf") if timeout is None else arguments.seconds("timeout", timeout)
        self._deadline = monotonic() + seconds
        self._lost_polls = 0

    def is_over(self) -> bool:
        return monotonic() >= self._deadline

    def bear(self, error: WorkflowError) -> None:
        """Raise the error unless another poll may do better with the clock as it stands (W3)."""
        self._lost_polls += 1
        may_pass = isinstance(error.__cause__, LostReply) and self._lost_polls < _MAX_LOST_POLLS
        if not may_pass or self.is_over():
            raise error


def _may_go_on(runner: LocalRunner, polled_at: int) -> bool:
    """Whether some work outlasted its budget, or the automatic clock is still moving."""
    host = runner.core.host
    is_busy = bool(host.manual and host.manual.put_off) or host.now() > polled_at
    return is_busy and not host.chain()


def _in_vain(runner: LocalRunner, class_name: str, id: str, status: Status) -> WaitTimeout:
    address = escape_for_log(f"{class_name}/{id}")
    if runner.core.host.chain():
        return WaitTimeout(
            f"on the manual clock {address} cannot go on while a step waits "
            "for it: have it send an event, and wait for that",
            status,
        )
    if status.is_held:
        return WaitTimeout(f"{address} is {escape_for_log(status.error or '')}", status)
    try:
        history = runner.history(class_name, id)
    except UnknownInstance:  # A component need not keep a history that we can read.
        history = None
    state = describe_state(history.instance) if history else status.state
    remedy = "send the event or call" if status.waiting_for else "call"
    reason = "the manual clock does not move by itself"
    if runner.clock == "auto":
        reason = "the automatic clock skips no wait for an event"
    message = f"{address} is {state}, and {reason}: {remedy} runner.advance()"
    if history is None:
        return WaitTimeout(message, status)
    instance = history.instance
    if instance.waiting_for_children and (held := _held_child(runner, history)):
        message = (
            f"{address} waits for {escape_for_log(f'{held.address}, which is held: {held.held}')}"
        )
    elif instance.last_crash is not None:
        message += f". Its last run raised {escape_for_log(instance.last_crash)}"
    elif history.positions and (last := history.positions[-1]).is_pending and last.error:
        name = escape_for_log(quoted(last.name))
        message += f". Step {name} last failed with: {escape_for_log(last.error)}"
    return WaitTimeout(message, status)


def _held_child(runner: LocalRunner, parent: History) -> Instance | None:
    held = runner.core.catalog.instances(state="held").instances
    return next((one for one in held if one.parent == parent.instance.address), None)
