"""Moving a new or pending position on: sleeps, waits, maps and recorded values (R10, R11, R15)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from wkflow_runner._engine.attempts import Attempts, Task
from wkflow_runner._engine.records import Kind, Position, PositionState
from wkflow_runner._engine.values import Result


class Wait(NamedTuple):
    """A wait for the first of several events."""

    kind: Kind
    name: str
    deadline: Callable[[int], int]
    """Given the time at which the wait is first reached."""
    oldest: Callable[[Recorder], tuple[int, str] | None]
    """The key and name of the event to take."""
    children: Sequence[str] = ()
    """The events of the children that could end it, where its name does not tell of them."""


class Recorder(Attempts):
    """Each method takes a position as far as it can go now, and gives its record.

    ``None`` says that the position is left to the next run.
    """

    least_moves = 100
    """Sleeps, waits and values are so quick that a run has this many, whatever its budget."""

    def sleep(self, index: int, name: str, wake_time: Callable[[int], int]) -> Position | None:
        position = self._begin_wait(index, "sleep", name, wake_time)
        if position is not None and self.is_due(position):
            return self.end_wait(index, position, "done")
        return position

    def wait(self, index: int, wait: Wait) -> Position | None:
        position = self._begin_wait(index, wait.kind, wait.name, wait.deadline, wait.children)
        return position and self.look_for_event(index, position, wait)

    def look_for_event(self, index: int, position: Position, wait: Wait) -> Position:
        if oldest := wait.oldest(self):
            key, name = oldest
            payload = self.journal.take_event(key, name, index)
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
        ended = Position(wait.kind, wait.name, state, *times, result=payload, source=source)
        if wait.awaited_children:
            ended = ended._replace(
                awaited_children=wait.awaited_children, awaited_child=wait.awaited_child
            )
        return self._put(index, ended, wait.is_clean_up)

    def note(
        self, index: int, kind: Kind, name: str, make: Callable[[Recorder], Result | None]
    ) -> Position | None:
        """A position that is done as soon as it is reached."""
        if self._must_pause():
            return None
        now = self.worker.now()
        return self._put(
            index, Position(kind, name, "done", now, now, result=make(self)), self.is_ending
        )

    def line_up(self, first: int, steps: Sequence[Task]) -> None:
        """Give each step its position at once, so that none depends on which of them began."""
        now = self.worker.now()
        for index, step in enumerate(steps, first):
            if index == len(self.journal.positions):
                position = Position("step", step.name, "waiting", now, wake_at=now)
                self.journal.put(
                    index, position._replace(is_clean_up=self.is_ending, gathered_at=first)
                )

    def side_by_side(
        self,
        begun: Mapping[int, Task],
        new: Iterable[tuple[int, Task]],
        concurrency: int,
        halts: Callable[[Position], bool],
    ) -> None:
        """Attempt each step that is new or due. The caller reads the outcome from the record."""

        def ends_the_round(position: Position) -> bool:
            return halts(position) or position.unrecorded_by is not None

        settled = [(index, step, self.settle(index, step)) for index, step in begun.items()]
        if self.woke_early_for or any(before and ends_the_round(before) for *_, before in settled):
            return
        rest = chain(
            [one for one in settled if one[2] is None or self.is_due(one[2])],
            ((index, step, None) for index, step in new),
        )
        first_two = list(islice(rest, 2))
        due = chain(first_two, rest)
        if concurrency > 1 and len(first_two) > 1:
            from wkflow_runner._engine.fan_out import FanOut  # It loads asyncio, which is slow.

            self.worker.run_async(FanOut(self, concurrency, ends_the_round).run(due))
            return
        for one in due:
            position = self.attempt(*one)
            if position is None or ends_the_round(position):
                return

    def _begin_wait(
        self,
        index: int,
        kind: Kind,
        name: str,
        wake_time: Callable[[int], int],
        children: Sequence[str] = (),
    ) -> Position | None:
        positions = self.journal.positions
        if index < len(positions):
            return positions[index]
        if self._must_pause():
            return None
        now = self.worker.now()
        wait = Position(kind, name, "waiting", now, wake_at=wake_time(now))
        if children:
            wait = wait._replace(awaited_children=len(children), awaited_child=children[0])
        return self._put(index, wait, self.is_ending)

    def _must_pause(self) -> bool:
        if self.moved < self.least_moves:
            return False
        return self.is_out_of_time() or self.worker.should_pause(self.moved)

    def _put(self, index: int, position: Position, is_clean_up: bool) -> Position:
        if is_clean_up:
            position = position._replace(is_clean_up=True)
        self.moved += 1
        self.journal.put(index, position)
        return position
