"""Making the attempts of a map's items, or of gathered steps, side by side."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable

from wkflow_runner._engine.attempts import Attempts, Task, running
from wkflow_runner._engine.records import Position


class FanOut:
    """Items begin in order. Once one halts the others, those under way end and no other begins.

    Every item is a task on one event loop, so the journal is only ever used from one thread.
    """

    def __init__(
        self, attempts: Attempts, concurrency: int, halts: Callable[[Position], bool]
    ) -> None:
        self._halts = halts
        self._attempts = attempts
        self._free = asyncio.Semaphore(concurrency)
        self._is_stopped = False
        self._is_abandoned = False
        self._error: BaseException | None = None

    async def run(self, due: Iterable[tuple[int, Task, Position | None]]) -> None:
        tasks = set()
        try:
            for item in due:
                await self._free.acquire()
                if self._is_stopped:
                    break
                task = asyncio.ensure_future(self._guarded(*item))
                tasks.add(task)
                task.add_done_callback(tasks.discard)
            if tasks:
                await asyncio.wait(tasks)
        finally:
            self._is_abandoned = True  # By Ctrl-C, if any task is left.
        if self._error is not None:
            raise self._error

    async def _guarded(self, index: int, step: Task, before: Position | None) -> None:
        try:
            if not self._is_stopped:
                position = await self._attempt(index, step, before)
                self._is_stopped |= position is None or self._halts(position)
        except BaseException as error:  # The journal's or the host's: it ends the run.
            self._is_stopped = True
            self._error = self._error or error
        finally:
            self._free.release()

    async def _attempt(self, index: int, step: Task, before: Position | None) -> Position | None:
        attempts = self._attempts
        attempt = attempts.begin(index, step, before)
        if attempt is None:
            return None
        running.set(attempts.context(index, step, attempt))
        try:
            value = await attempts.call_beside(step)
        except BaseException as error:
            if self._is_abandoned:
                raise
            return attempts.failed(index, step, attempt, error)
        return attempts.returned(index, step, attempt, value)
