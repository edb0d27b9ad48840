"""A run's place in its record: matching each call to a position, and stopping (R6, R12, R13)."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any, NoReturn, TypeAlias, TypeVar

from wkflow_runner._engine.attempts import Task, must_finish, running
from wkflow_runner._engine.errors import Fail, find, truncate_utf8
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Ending, Kind, Position
from wkflow_runner._engine.seams import Record
from wkflow_runner._engine.set_order import Given, OrderCheck, may_differ
from wkflow_runner._engine.settings import Retry
from wkflow_runner._engine.unwinding import Leave, Stop, exception_in_flight, is_cleaning_up
from wkflow_runner._engine.values import quoted

T = TypeVar("T")

Park: TypeAlias = Callable[[Ending], Recorder | None]
"""Ends a run without unwinding it. It gives the next run's recorder, or ``None`` to unwind."""

OwedUndo: TypeAlias = tuple[int, Callable[[Any], object], object, Retry | None, int | None]
"""A step's position, undo, result type, policy and number in its map. A replay makes many."""

OTHER_THREAD = (
    "wf was used from another thread, so its calls could come in another order on replay: call it "
    "directly, also in async code, and use wf.gather or wf.map to run steps side by side"
)
_FRAMES_TO_RECORD = 100
"""More stack than it takes to record a position and log its failure."""


class Cursor:
    def __init__(
        self,
        record: Record,
        recorder: Recorder | None,
        *,
        is_ending: bool = False,
        park: Park | None = None,
    ) -> None:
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
        while self.replayable and positions[self.replayable - 1].is_clean_up:
            self.replayable -= 1
        self.is_closed = self.end < len(positions)
        """Whether undos have begun, so that the function can record nothing more."""
        self.is_ending = is_ending or self.is_closed or self.replayable < self.end
        """Whether the instance is cancelled or has failed, so that only its clean-up goes on."""
        self.checks_order = recorder is not None and recorder.checks_order
        self.order: OrderCheck | None = None
        if self.checks_order and may_differ(positions):
            self.order, self.replayable = OrderCheck(), 0
        self.was_cut_short = False
        self.restart_input: bytes | None = None
        self.thread = get_ident()
        self.ending: Ending | None = None
        self.undos: list[OwedUndo] = []
        self.kept = 0
        """What was done before this position is final."""
        self.left_out: list[str] = []
        """What the clean-up could not do."""
        self.progress: bytes | None = None
        """Set by the workflow, and not yet given to the journal."""
        self.ignored_input = positions[0].ignored_input if positions else None
        self.joins = 0
        """How many outcomes of children the run has taken."""
        self.trial: tuple[int, BaseException] | None = None
        """Where a trial began, and for which exception; see `check_for_a_bug`."""
        self.passed_trials: frozenset[int] = frozenset()
        self._harmless = sys.exc_info()[1]
        self._park = park
        self._moved_before = recorder.moved if recorder else 0
        self._step_name = ""
        self._outer_attempt = running.get()  # A step may itself use a runner.

    @property
    def is_replaying(self) -> bool:
        if self.recorder is None or self.trial:
            return True
        return self.end > 0 and self.recorder.moved == self._moved_before

    def check_may_go_on(self) -> None:
        if running.get() is not self._outer_attempt:
            raise RuntimeError(
                f"step {quoted(self._step_name)} used wf: steps, sleeps, waits and step_key() "
                "belong in the workflow function, not inside a step"
            )
        if get_ident() != self.thread:
            self.replayable, self.ending = 0, Ending("faulty", error=OTHER_THREAD)
            raise Stop(OTHER_THREAD)
        if self.ending is not None:
            raise Stop("this run of the workflow has stopped")
        if self.restart_input is not None and not is_cleaning_up():
            raise Leave("the instance restarts")

    def peek(self) -> Position | None:
        """The next position, if it is recorded."""
        return self.positions[self.next] if self.next < self.end else None

    def reach(
        self, kind: Kind, name: str, advance: Callable[[Recorder, int], Position | None]
    ) -> Position:
        """Give the next position once it has ended, or unwind the function."""
        index = self.next
        if self.is_ending:
            self.check_not_cancelled()
        if index < self.end:
            self.next += 1
            recorded = self.check(index, kind, name)
            if not recorded.is_pending:
                return recorded
            if self.is_ending and not must_finish(recorded) and not self.may_record():
                self.cut_short()
        else:
            if self.trial or sys.exc_info()[1] is not None:
                self.check_for_a_bug()
            self.next += 1
        while (position := self.move(name, advance, index)) is None or position.is_pending:
            self.wait_for([position] if position else [])
        return position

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
        self.next = index + 1
        self.stop(Ending("faulty", error=error, found=found))

    def check_order(self, index: int, step: Task) -> None:
        assert self.order is not None
        recorded = self.positions[index] if index < self.end else None
        if recorded is not None and recorded.name != step.name:
            return  # `diverge` says more.
        given, undo = Given(step.function, step.of_loops), step.undo if self.is_ending else None
        self.order.check(step.name, given, self.positions, index, undo)
        # A cancel gets past it, unless something would still run for the wrong member.
        matters = self.may_record() or undo is not None or (recorded and must_finish(recorded))
        if self.order.has_failed and matters:
            self.fault(
                f"the steps {quoted(step.name)} come in another order than they were recorded in, "
                "as those of a loop over a set do in a new process: loop over sorted(...) instead"
            )

    def may_record(self) -> bool:
        """Whether the present call may move a position on."""
        return not self.is_ending or (not self.is_closed and is_cleaning_up())

    def check_not_cancelled(self) -> None:
        """Past what was recorded when the instance began to end, there is only clean-up."""
        recorded = self.peek()
        if recorded is None:
            if not self.may_record():
                self.cut_short()
        elif recorded.is_clean_up and not is_cleaning_up():
            self.cut_short()

    def cut_short(self) -> NoReturn:
        self.was_cut_short, self.replayable = True, 0
        raise Leave("the instance is cancelled")

    def check_for_a_bug(self) -> None:
        """Skip a clean-up that an exception is passing through, until it is known to be no bug.

        A bug holds the instance. Its clean-up must not have run by then, or the mended code would
        no longer fit the record. So the exception is first sent on its way, as a trial. If the
        function catches it after all, it is run again.
        """
        if self.is_ending or self.recorder is None:
            return
        error = exception_in_flight()
        if self.trial is None:
            if error is None or error is self._harmless or find(error, Fail, Leave):
                return
            if self.next in self.passed_trials:
                self._harmless = error
                return
            self.trial = (self.next, error)
        if error is None:
            self.stop(Ending("paused"))
        raise error

    def move(self, name: str, work: Callable[[Recorder, int], T], index: int) -> T | None:
        """Let the recorder work, if there is one. What it raises is not the workflow's to catch."""
        if self.recorder is None:
            return None
        try:
            sys._getframe(sys.getrecursionlimit() - _FRAMES_TO_RECORD)
        except ValueError:
            pass
        else:  # Overflowing half-way through a write would pass for an error of the runner's own.
            self.stop(Ending("crashed", exception=RecursionError("the workflow recurses too deep")))
        self._step_name, self.replayable = name, 0
        try:
            if self.progress is not None:
                self.write_progress()
            if self.ignored_input is not None:
                self.write_ignored_input()
            return work(self.recorder, index)
        except BaseException as error:
            how = "crashed" if isinstance(error, RecursionError) else "broke"
            self.stop(Ending(how, exception=error))  # type: ignore[arg-type]

    def write_progress(self) -> None:
        if self.recorder is not None and self.progress is not None:
            self.recorder.journal.set_progress(self.progress)
            self.progress = None

    def write_ignored_input(self) -> None:
        """The input is read before there is a position to keep this with."""
        first = self.positions[0] if self.positions else None
        if self.recorder and first and first.ignored_input != self.ignored_input:
            self.recorder.journal.put(0, first._replace(ignored_input=self.ignored_input))

    def wait_for(self, pending: Sequence[Position]) -> None:
        """End the run, until one of these is due or, with none, at once.

        This returns only if the run was kept alive, and the next has begun.
        """
        if self.recorder is not None and pending:
            first = min(pending, key=lambda position: position.wake_at or 0)
            ending = Ending("waiting", pending=first)
        else:
            ending = Ending("paused")
        if self.recorder is not None and self.recorder.woke_early_for is not None:
            # After an interrupted attempt nothing goes on until its backoff is over, on any host.
            ending = Ending("interrupted", pending=self.recorder.woke_early_for)
        for position in pending if self.recorder else ():
            if position.unrecorded_by is not None:
                self.fault(
                    f"step {quoted(position.name)} has run, but {position.error}; it runs again, "
                    "with the same key, once its code has changed or the instance is resumed"
                )
        self.write_ignored_input()
        if self._park is None or self.ending or (recorder := self._park(ending)) is None:
            self.stop(ending)
        self.recorder, self.record = recorder, recorder.journal
        self.positions, self._moved_before = recorder.journal.positions, -1

    def fault(self, error: str) -> NoReturn:
        """The code is at fault, which is nothing that the code may catch."""
        self.stop(Ending("faulty", error=truncate_utf8(error)))

    def stop(self, ending: Ending) -> NoReturn:
        self.finish(ending)
        raise Stop(f"this run of the workflow stops here ({ending.how})") from None

    def finish(self, ending: Ending) -> Ending:
        """The first ending decides, whatever the workflow does about it (R13)."""
        self.replayable = 0
        self.ending = self.ending or ending
        return self.ending
