"""Moving a new or pending position on: attempts, sleeps and waits (R7, R8, R10, R11, R15)."""

from __future__ import annotations

from collections.abc import Callable

from wkflow_runner._clock import later
from wkflow_runner._config import Config, backoff_ms
from wkflow_runner._engine.records import Failure, Position, PositionState
from wkflow_runner._engine.seams import Cut, Host, Journal
from wkflow_runner._engine.values import Result, encode_result, error_text

_CUT = "the last attempt did not finish (trapped or cut)"


class Fail(Exception):
    """Raise it, in a workflow or in a step, to fail the workflow with this message and no retry."""


class Recorder:
    """Each method takes a position as far as it can go now, and gives its record."""

    def __init__(self, journal: Journal, host: Host, config: Config) -> None:
        self._journal = journal
        self._host = host
        self._config = config
        self._budget_ends_at = later(host.now(), config.run_budget_ms)
        self._has_attempted = False

    def sleep(self, index: int, name: str, wake_time: Callable[[int], int]) -> Position:
        now = self._host.now()
        position = self._pending(index) or self._put(
            index, Position("sleep", name, "waiting", now, wake_at=wake_time(now))
        )
        return self._end_wait(index, position, "done", now) if _is_due(position, now) else position

    def wait(self, index: int, name: str, timeout_ms: int) -> Position:
        now = self._host.now()
        position = self._pending(index) or self._put(
            index, Position("event", name, "waiting", now, wake_at=later(now, timeout_ms))
        )
        if self._host.forces_timeout(name):
            return self._end_wait(index, position, "timed-out", now)
        payload = self._journal.take_event(name, index)
        if payload is not None:
            return self._end_wait(index, position, "done", now, payload)
        if _is_due(position, now):
            return self._end_wait(index, position, "timed-out", now)
        return position

    def step(self, index: int, name: str, function: Callable[[], object]) -> Position | None:
        """``None`` says that the attempt is left to the next run."""
        now = self._host.now()
        before = self._pending(index)
        if before is not None and before.state == "running":
            before = self._record_failure(index, before, _CUT, None)
        if before is not None and not (before.is_pending and _is_due(before, now)):
            return before
        if (self._has_attempted and now >= self._budget_ends_at) or self._host.is_stopping():
            return None

        self._has_attempted = True
        attempt = Position(
            "step",
            name,
            "running",
            reached_at=before.reached_at if before else now,
            attempts=before.attempts + 1 if before else 1,
            attempted_at=now,
            failures=before.failures if before else (),
        )
        self._put(index, attempt)
        self._journal.commit_attempt()
        return self._attempt(index, attempt, function)

    def _attempt(self, index: int, attempt: Position, function: Callable[[], object]) -> Position:
        try:
            value = self._host.attempt(attempt.name, function)
        except BaseException as error:
            if isinstance(error, Cut) or self._host.is_interrupt(error):
                raise
            final: PositionState | None = "fatal" if isinstance(error, Fail) else None
            return self._record_failure(index, attempt, error_text(error), error, final)
        try:
            result = encode_result(value)
        except ValueError as error:
            # The step has had its effect, so another attempt would only repeat it.
            text = f"its result cannot be recorded: {error}"
            return self._record_failure(index, attempt, text, error, "failed")
        done = self._put(index, _after(attempt, "done", self._host.now(), result=result))
        self._journal.commit_ending()
        return done

    def _record_failure(
        self,
        index: int,
        attempt: Position,
        text: str,
        error: BaseException | None,
        final: PositionState | None = None,
    ) -> Position:
        now = self._host.now()
        started_at = attempt.attempted_at or 0
        failure = Failure(attempt.attempts, started_at, None if error is None else now, text)
        if final is not None or attempt.attempts >= self._config.max_attempts:
            position = _after(attempt, final or "failed", now, failure=failure)
        else:
            backoff = backoff_ms(self._config, attempt.attempts)
            retry_at = later(started_at if error is None else now, backoff)
            position = _after(attempt, "waiting", None, retry_at, failure=failure)
        self._put(index, position)
        self._journal.commit_ending()
        self._host.attempt_failed(position, error)
        return position

    def _end_wait(
        self,
        index: int,
        wait: Position,
        state: PositionState,
        now: int,
        payload: bytes | None = None,
    ) -> Position:
        return self._put(index, _after(wait, state, now, wait.wake_at, payload))

    def _pending(self, index: int) -> Position | None:
        positions = self._journal.positions
        return positions[index] if index < len(positions) else None

    def _put(self, index: int, position: Position) -> Position:
        self._journal.put(index, position)
        return position


def _is_due(position: Position, now: int) -> bool:
    return (position.wake_at or 0) <= now


def _after(
    position: Position,
    state: PositionState,
    ended_at: int | None,
    wake_at: int | None = None,
    result: Result | None = None,
    failure: Failure | None = None,
) -> Position:
    """The same position in its next state."""
    return Position(
        position.kind,
        position.name,
        state,
        position.reached_at,
        ended_at,
        wake_at,
        position.attempts,
        position.attempted_at,
        result,
        failure.error if failure else None,
        (*position.failures, failure) if failure else position.failures,
    )
