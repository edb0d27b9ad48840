"""A run's place in its record: matching each call to a position, and stopping (R6, R12, R13)."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import NoReturn, TypeVar

from wkflow_runner._engine.attempts import Step, running
from wkflow_runner._engine.errors import truncate_utf8
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Ending, Kind, Position
from wkflow_runner._engine.seams import Record
from wkflow_runner._engine.values import quoted

T = TypeVar("T")

THREADS = (
    "wf was used from several threads, so its calls could come in another order on replay: "
    "call it from one thread, and use wf.map to run steps side by side"
)
_RECORDING_FRAMES = 40
"""More stack than it takes to record a position and log its failure."""


class Stop(BaseException):
    """Unwinds the workflow function. It is no `Exception`, so ``except Exception`` lets it by."""


class Cursor:
    def __init__(self, record: Record, recorder: Recorder | None) -> None:
        self.record = record
        self.positions = positions = record.positions
        self.recorder = recorder
        """With none, the pass pauses where the record ends."""
        self.next = 0
        self.end = len(positions)
        """Where the positions of the workflow function end, and those of its undos begin."""
        while self.end and positions[self.end - 1].kind == "undo":
            self.end -= 1
        self.replayable = self.end
        """Before this position, a recorded step may be given back with no other check."""
        self.thread = get_ident()
        """The thread that made the latest call."""
        self.ending: Ending | None = None
        self.undos: list[Step] = []
        self.interrupted: dict[int, Step] = {}
        """By position, the steps that must be repeated before they can be undone."""
        self.joins = 0
        """How many outcomes of children the run has taken."""
        self._own_thread = self.thread
        self._helper: threading.Thread | None = None
        self._recording = threading.Lock()
        self._step_name: str | None = None
        self._outer_attempt = running.get()  # A step may itself use a runner.

    def check_may_go_on(self) -> None:
        self.check_outside_step()
        if self.ending is not None:
            raise Stop("this run of the workflow has stopped")

    def check_outside_step(self) -> None:
        is_same_thread = get_ident() == self.thread
        if self._step_name is not None and (is_same_thread or running.get() != self._outer_attempt):
            raise RuntimeError(
                f"step {quoted(self._step_name)} used wf: steps, sleeps, waits and step_key() "
                "belong in the workflow function, not inside a step"
            )
        if not is_same_thread:
            self._change_thread()

    def peek(self) -> Position | None:
        """The next position, if it is recorded."""
        return self.positions[self.next] if self.next < self.end else None

    def reach(
        self, kind: Kind, name: str, advance: Callable[[Recorder, int], Position | None]
    ) -> Position:
        """Give the next position once it has ended, or stop the run."""
        index = self.next
        self.next += 1
        if index < self.end:
            recorded = self.check(index, kind, name)
            if not recorded.is_pending:
                return recorded
        return self.ended(self.move(name, lambda recorder: advance(recorder, index)))

    def check(self, index: int, kind: Kind, name: str) -> Position:
        recorded = self.positions[index]
        if recorded.kind != kind or recorded.name != name:
            self.diverge(index, f"{kind} {quoted(name)}", (kind, name))
        return recorded

    def diverge(self, index: int, now: str, found: tuple[Kind, str], was: str = "") -> NoReturn:
        recorded = self.positions[index]
        error = (
            f"the code changed the order of its steps: position {index} was "
            f"{recorded.kind} {quoted(recorded.name)}{was}, now {now}"
        )
        self.stop(Ending("diverged", error=error, found=found))

    def move(self, name: str, work: Callable[[Recorder], T]) -> T | None:
        """Let the recorder work, if there is one. What it raises is not the workflow's to catch."""
        if self.recorder is None:
            return None
        try:
            # Overflowing half-way through a write would pass for an error of the runner's own.
            _descend(_RECORDING_FRAMES)
        except RecursionError as error:
            self.stop(Ending("crashed", exception=error))
        if not self._recording.acquire(blocking=False):
            self.stop(Ending("diverged", error=THREADS))
        self._step_name, self.replayable = name, 0
        try:
            return work(self.recorder)
        except BaseException as error:
            self.stop(Ending("broke", exception=error))
        finally:
            self._step_name = None
            self._recording.release()

    def ended(self, position: Position | None) -> Position:
        if position is None:
            self.stop(Ending("paused"))
        if position.is_pending:
            self.wait_on([position])
        return position

    def wait_on(self, pending: Sequence[Position]) -> NoReturn:
        self.check_not_early()
        first = min(pending, key=lambda position: position.wake_at or 0)
        self.stop(Ending("waiting", pending=first))

    def check_not_early(self) -> None:
        """After an interrupted attempt nothing goes on until its backoff is over, on any host."""
        if self.recorder is not None and self.recorder.woke_early_for is not None:
            self.stop(Ending("interrupted", pending=self.recorder.woke_early_for))

    def fail(self, error: str) -> NoReturn:
        self.stop(Ending("failed", error=truncate_utf8(error), must_undo=True))

    def stop(self, ending: Ending) -> NoReturn:
        self.finish(ending)
        raise Stop(f"this run of the workflow stops here ({ending.how})") from None

    def finish(self, ending: Ending) -> Ending:
        """The first ending decides, whatever the workflow does about it (R13)."""
        self.replayable = 0
        self.ending = self.ending or ending
        return self.ending

    def wait_for_other_threads(self) -> None:
        """A step that a helper thread is making must be recorded before the run ends."""
        if self._helper is not None:
            with self._recording:
                pass

    def _change_thread(self) -> None:
        """The workflow may hand its calls to a helper thread, but only to one at a time."""
        if get_ident() != self._own_thread:
            helper, self._helper = self._helper, threading.current_thread()
            if helper not in (None, self._helper) and helper.is_alive():
                self.stop(Ending("diverged", error=THREADS))
        if self._recording.locked():
            self.stop(Ending("diverged", error=THREADS))
        self.thread = get_ident()


def _descend(frames: int) -> None:
    if frames:
        _descend(frames - 1)
