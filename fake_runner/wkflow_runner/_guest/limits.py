"""Meeting a host's limits. It ends an event without a word, so which one it was is a guess."""

from __future__ import annotations

from contextlib import suppress

from wkflow_runner._engine.attempts import Task
from wkflow_runner._engine.errors import Fail, error_text, find, leaves
from wkflow_runner._engine.recorder import Recorder, Wait
from wkflow_runner._engine.records import Position
from wkflow_runner._engine.settings import Config, backoff_ms, with_retry
from wkflow_runner._engine.times import later
from wkflow_runner._engine.values import quoted
from wkflow_runner._errors import DatabaseError
from wkflow_runner._guest import sql
from wkflow_runner._guest.store import KEY
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._records.journal import STATEMENTS

WAY_OUT = "run the class on workers, which have no such limit"

_CPU = "the limit on CPU time (50 ms by default)"
_WALL = "the limit on wall time (30 s)"
_MEMORY = "the limit on memory (128 MiB)"
_WALL_MS = 30_000

_LONG_RECORD_BYTES = 100_000
"""In memory: 200 small positions. From here on, a replay can leave a step too little time."""
_RESULTS_THAT_FILL_THE_MEMORY = 48 * 2**20
_LARGE_PAYLOAD_BYTES = 10_000

_RAN_OUT_SINCE = "SELECT 1 FROM wkflow_values WHERE name = 'out_of_memory_at' AND value >= ?"


class NodeIsFull(Exception):
    """The cause of a request's failure, if the node had no room to send it."""


def note_out_of_memory(now: int) -> None:
    with suppress(DatabaseError, MemoryError):
        sql.execute(STATEMENTS["value"], (KEY, "out_of_memory_at", now))


def why_runs_are_cut(since: int) -> str:
    """It reads none of the record, since that may be what passes the limit."""
    [[size]] = sql.query("SELECT total(length(result)) FROM wkflow_positions")
    is_memory = size > _RESULTS_THAT_FILL_THE_MEMORY or sql.query(_RAN_OUT_SINCE, since)
    return f"its runs are cut outside any step, probably by {_MEMORY if is_memory else _CPU}"


class LimitedRecorder(Recorder):
    def __init__(self, run: RunHost, config: Config, record_bytes: int) -> None:
        super().__init__(run.journal, run, config, run.is_ending)
        self.reason_to_hold: str | None = None
        self._row = run.row
        self._is_long = record_bytes > _LONG_RECORD_BYTES
        if self._is_long:
            self.least_moves = 1

    def why_interrupted(self, attempt: Position) -> str:
        return f"; it probably met {self._limit_met_by(attempt)}"

    def settle(self, index: int, step: Task) -> Position | None:
        """A step must not run out of attempts because the replay took its time.

        So in a long record, a last attempt that was cut is not counted, and holds the instance.
        A step that may be attempted only once is never repeated.
        """
        positions = self.journal.positions
        if self._is_long and index < len(positions) and positions[index].state == "running":
            cut, most = positions[index], with_retry(self.config, step.retry).max_attempts
            is_last = 1 < most <= cut.attempts - cut.attempts_before
            if is_last and self.config.hold and (limit := self._limit_met_by(cut)) != _WALL:
                self.journal.put(index, cut._replace(attempts_before=cut.attempts - most + 1))
                if not self._row.standing.is_held:  # Or else this run is the next try.
                    step_name = quoted(cut.name)
                    self.reason_to_hold = f"the replay and step {step_name} probably pass {limit}"
        return super().settle(index, step)

    def begin(self, index: int, step: Task, before: Position | None) -> Position | None:
        return None if self.reason_to_hold else super().begin(index, step, before)

    def failed(self, index: int, step: Task, attempt: Position, error: BaseException) -> Position:
        """A request that never got its turn costs no attempt, unless the step may not repeat."""
        config = with_retry(self.config, step.retry)
        is_final = find(error, Fail, *(step.retry.never if step.retry else ()))
        if is_final or config.max_attempts == 1 or not all(map(_got_no_turn, leaves(error))):
            return super().failed(index, step, attempt, error)
        uncounted = attempt._replace(attempts_before=attempt.attempts_before + 1)
        retry_at = later(self.worker.now(), backoff_ms(config, 1))
        return self.record_failure(index, uncounted, error, error_text(error), "waiting", retry_at)

    def look_for_event(self, index: int, position: Position, wait: Wait) -> Position:
        position = super().look_for_event(index, position, wait)
        if len(position.result or b"") > _LARGE_PAYLOAD_BYTES:
            self.least_moves = 1
        return position

    def _limit_met_by(self, attempt: Position) -> str:
        began = attempt.attempted_at or 0
        if sql.query(_RAN_OUT_SINCE, began):
            return _MEMORY
        noticed_at = self._row.updated_at if self._row.updated_at > began else self.worker.now()
        return _WALL if noticed_at - began >= _WALL_MS else _CPU


def _got_no_turn(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, NodeIsFull) or _got_no_turn(error.__cause__))
