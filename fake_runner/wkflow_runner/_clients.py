"""Clients of a runner in the same process. On the manual clock they do not wait in vain."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import attrs

from wkflow import Answer, AsyncClient, Client, Request, Status, WaitTimeout, WorkflowError
from wkflow._core import arguments
from wkflow_runner._engine.values import quoted
from wkflow_runner._history.text import describe_state
from wkflow_runner._log import shown
from wkflow_runner._mocks import LostReply

if TYPE_CHECKING:
    from wkflow_runner._runner import Runner

_MAX_LOST_POLLS = 1_000
_LET_OTHERS_RUN_S = 0.005


@attrs.frozen
class AsyncCalls:
    """An `AsyncTransport`."""

    runner: Runner

    async def call(self, request: Request) -> Answer:
        return await self.runner.acall(request)


class ManualClient(Client):
    def __init__(self, runner: Runner, class_name: str, timeout: float) -> None:
        super().__init__(class_name, timeout=timeout, transport=runner)
        self._runner = runner

    def wait(self, id: str, timeout: float | None = 60, event: str | None = None) -> Status:
        patience = _Patience(timeout)
        while True:
            try:
                return super().wait(id, 0, event)
            except WaitTimeout as early:
                raise _in_vain(self._runner, self.class_name, id, early.last_status) from None
            except WorkflowError as error:
                patience.bear(error)


class ManualAsyncClient(AsyncClient):
    def __init__(self, runner: Runner, class_name: str, timeout: float) -> None:
        super().__init__(class_name, timeout=timeout, transport=AsyncCalls(runner))
        self._runner = runner

    async def wait(self, id: str, timeout: float | None = 60, event: str | None = None) -> Status:
        import asyncio  # Slow to import, and blocking programs do not need it.

        patience = _Patience(timeout)
        while True:
            # Counted before the poll, because a sender may come and go while it is answered.
            is_alone = len(asyncio.all_tasks()) == 1
            try:
                return await super().wait(id, 0, event)
            except WaitTimeout as early:
                status = early.last_status
            except WorkflowError as error:
                patience.bear(error)
                continue
            if is_alone or not status.waiting_for or patience.is_over():
                raise await asyncio.to_thread(_in_vain, self._runner, self.class_name, id, status)
            await asyncio.sleep(_LET_OTHERS_RUN_S)


class _Patience:
    def __init__(self, timeout: float | None) -> None:
        seconds = float("inf") if timeout is None else arguments.seconds("timeout", timeout)
        self._deadline = time.monotonic() + seconds
        self._lost_polls = 0

    def is_over(self) -> bool:
        return time.monotonic() >= self._deadline

    def bear(self, error: WorkflowError) -> None:
        """Raise the error unless another poll may do better with the clock as it stands (W3)."""
        self._lost_polls += 1
        may_pass = isinstance(error.__cause__, LostReply) and self._lost_polls < _MAX_LOST_POLLS
        if not may_pass or self.is_over():
            raise error


def _in_vain(runner: Runner, class_name: str, id: str, status: Status) -> WaitTimeout:
    if runner._runs.current() is not None:
        return WaitTimeout(
            f"on the manual clock {shown(f'{class_name}/{id}')} cannot go on while a step waits "
            "for it: have it send an event, and wait for that",
            status,
        )
    history = runner.history(class_name, id)
    instance = history.instance
    remedy = "send the event or call" if status.waiting_for else "call"
    message = (
        f"{shown(instance.address)} is {describe_state(instance)}, and the manual clock does not "
        f"move by itself: {remedy} runner.advance()"
    )
    if instance.last_crash is not None:
        message += f". Its last run raised {shown(instance.last_crash)}"
    elif history.positions and (last := history.positions[-1]).is_pending and last.error:
        message += f". Step {shown(quoted(last.name))} last failed with: {shown(last.error)}"
    return WaitTimeout(message, status)
