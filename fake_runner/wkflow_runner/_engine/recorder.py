"""Moving a new or pending position on: sleeps, waits, maps and recorded values (R10, R11, R15)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wkflow_runner._engine.attempts import Attempts, Step
from wkflow_runner._engine.records import Kind, Position, PositionState
from wkflow_runner._engine.values import Result

_POSITIONS_PER_RUN = 100
"""Sleeps, waits and values are so quick that a run has this many, whatever its budget."""


class Wait(NamedTuple):
    """A wait for the first of several events."""

    kind: Kind
    name: str
    deadline: Callable[[int], int]
    """Given the time at which the wait is first reached."""
    oldest: Callable[[Recorder], tuple[int, str] | None]
    """The key and name of the event to take."""


class Recorder(Attempts):
    """Each method takes a position as far as it can go now, and gives its record.

    ``None`` says that the position is left to the next run.
    """

    def sleep(self, index: int, name: str, wake_time: Callable[[int], int]) -> Position | None:
        position = self._begin_wait(index, "sleep", name, wake_time)
        if position is not None and self.is_due(position):
            return self.end_wait(index, position, "done")
        return position

    def wait(self, index: int, wait: Wait) -> Position | None:
        position = self._begin_wait(index, wait.kind, wait.name, wait.deadline)
        return position and self.look_for_event(index, position, wait)

    def look_for_event(self, index: int, position: Position, wait: Wait) -> Position:
        if oldest := wait.oldest(self):
            key, name = oldest
            payload = self.journal.take_event(key, index)
            source = None if wait.kind == "event" else name
            return self.end_wait(index, position, "done", payload, source)
        return self.end_wait(index, position, "timed-out") if self.is_due(position) else position

    def end_wait(
        self,
        index: int,
        wait: Position,
        state: PositionState,
        payload: bytes | None = None,
        source: str | None = None,
    ) -> Position:
        times = (wait.reached_at, self.worker.now(), wait.wake_at)
        return self._put(
            index, Position(wait.kind, wait.name, state, *times, result=payload, source=source)
        )

    def note(
        self, index: int, kind: Kind, name: str, make: Callable[[Recorder], Result | None]
    ) -> Position | None:
        """A position that is done as soon as it is reached."""
        if self._must_pause():
            return None
        now = self.worker.now()
        return self._put(index, Position(kind, name, "done", now, now, result=make(self)))

    def map(self, first: int, steps: Sequence[Step], concurrency: int) -> None:
        """Attempt each item that is new or due. The caller reads the outcome from the record."""
        due = []
        for index, step in enumerate(steps, first):
            before = self.settle(index, step)
            if before is not None and before.state in ("failed", "fatal"):
                return
            if before is None or self.is_due(before):
                due.append((index, step, before))
        if self.woke_early_for is not None:
            return
        if concurrency > 1 and len(due) > 1:
            from wkflow_runner._engine.fan_out import FanOut  # It loads asyncio, which is slow.

            self.worker.run_async(FanOut(self, concurrency).run(due))
            return
        for index, step, _ in due:
            position = self.step(index, step)
            if position is None or position.state in ("failed", "fatal"):
                return

    def _begin_wait(
        self, index: int, kind: Kind, name: str, wake_time: Callable[[int], int]
    ) -> Position | None:
        positions = self.journal.positions
        if index < len(positions):
            return positions[index]
        if self._must_pause():
            return None
        now = self.worker.now()
        return self._put(index, Position(kind, name, "waiting", now, wake_at=wake_time(now)))

    def _must_pause(self) -> bool:
        if self.moved < _POSITIONS_PER_RUN:
            return False
        return self.is_out_of_time() or self.worker.should_pause(self.moved)

    def _put(self, index: int, position: Position) -> Position:
        self.moved += 1
        self.journal.put(index, position)
        return position
