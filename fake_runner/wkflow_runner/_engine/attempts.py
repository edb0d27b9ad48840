"""Making an attempt at a step, and recording how it went (R7, R8, R9, R15)."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from wkflow_runner._engine import typed
from wkflow_runner._engine.errors import Fail, error_text, find, origin_of
from wkflow_runner._engine.records import ChildLink, Failure, Kind, Position, PositionState
from wkflow_runner._engine.seams import Host, Journal
from wkflow_runner._engine.settings import Config, Retry, backoff_ms, with_retry
from wkflow_runner._engine.times import later
from wkflow_runner._engine.values import Encoded, Result

_INTERRUPTED = "the last attempt did not finish (trapped or cut)"
_NOT_ASYNC = (
    "timeout= needs an async def function, or one that returns an awaitable: "
    "a plain function cannot be stopped from outside"
)


class Step(NamedTuple):
    """Anything that is attempted: a step, an item of a map, an undo or the start of a child."""

    kind: Kind
    name: str
    function: Callable[[], object]
    returns: Any = None
    retry: Retry | None = None
    timeout_ms: int | None = None
    undoable: bool = False
    undoes: int | None = None
    child: ChildLink | None = None
    item: int | None = None


class Attempt(NamedTuple):
    """What `current` tells a running step."""

    key: str
    number: int
    host: Host


running: ContextVar[Attempt | None] = ContextVar("wkflow_runner_attempt", default=None)


class Attempts:
    """The attempts of one run."""

    def __init__(self, journal: Journal, host: Host, config: Config) -> None:
        self.journal = journal
        self.host = host
        self.worker = host.worker
        self.moved = 0
        """How many times this run has moved a position on."""
        self.retry_at: int | None = None
        """The end of the backoff that counts from the start of the latest attempt."""
        self.woke_early_for: Position | None = None
        """An interrupted attempt that this run found, and whose backoff is not over."""
        self._config = config
        self._budget_ends_at = later(self.worker.now(), config.run_budget_ms)

    def function_of(self, step: Step) -> Callable[[], object]:
        """What an attempt calls. A subclass may put something else in its place."""
        return step.function

    def step(self, index: int, step: Step) -> Position | None:
        """Take a step as far as it can go now. ``None`` leaves the attempt to the next run."""
        before = self.settle(index, step)
        if before is not None and not self.is_due(before):
            return before
        attempt = self.begin(index, step, before)
        if attempt is None:
            return None
        token = running.set(self.context(index, attempt))
        try:
            value = self.worker.call_step(self.function_of(step))
            if is_async := inspect.isawaitable(value):
                value = self.worker.run_async(finished(value, step.timeout_ms))
        except BaseException as error:
            return self.failed(index, step, attempt, error)
        finally:
            running.reset(token)
        return self.returned(index, step, attempt, value, is_async)

    def settle(self, index: int, step: Step) -> Position | None:
        """The step's record, once an attempt that never ended has been counted as failed."""
        positions = self.journal.positions
        if index >= len(positions):
            return None
        position = positions[index]
        if position.state == "running":
            config, began = with_retry(self._config, step.retry), position.attempted_at or 0
            retry_at = later(began, backoff_ms(config, position.attempts))
            failure = Failure(position.attempts, began, None, _INTERRUPTED)
            position = self._end(index, position, "waiting", retry_at, failure=failure)
            if not self.is_due(position):
                self.woke_early_for = position
            self.host.attempt_failed(position, None)
        if (
            position.error == _INTERRUPTED
            and self.is_due(position)
            and position.attempts >= with_retry(self._config, step.retry).max_attempts
        ):
            failure = Failure(position.attempts, position.attempted_at or 0, None, _INTERRUPTED)
            position = _after(position, "failed", self.worker.now(), None, None, failure)
            self.journal.put(index, position)
        return position

    def is_due(self, position: Position) -> bool:
        return position.is_pending and (position.wake_at or 0) <= self.worker.now()

    def is_out_of_time(self) -> bool:
        return self.worker.now() >= self._budget_ends_at

    def begin(self, index: int, step: Step, before: Position | None) -> Position | None:
        """Count an attempt durably, unless the run must end first."""
        has_attempted = self.retry_at is not None
        if (has_attempted and self.is_out_of_time()) or self.worker.should_pause(self.moved):
            return None
        now = self.worker.now()
        attempt = Position(
            step.kind,
            step.name,
            "running",
            reached_at=before.reached_at if before else now,
            attempts=before.attempts + 1 if before else 1,
            attempted_at=now,
            undoable=step.undoable,
            undoes=step.undoes,
            child=step.child,
        )
        backoff = backoff_ms(with_retry(self._config, step.retry), attempt.attempts)
        if not self.journal.commit_attempt(index, attempt):
            return None
        self.retry_at = later(now, backoff)
        self.moved += 1
        return attempt

    def context(self, index: int, attempt: Position) -> Attempt:
        return Attempt(f"{self.journal.run_id}-{index}", attempt.attempts, self.host)

    def returned(
        self, index: int, step: Step, attempt: Position, value: object, was_async: bool
    ) -> Position:
        try:
            if isinstance(value, Encoded):
                result = value.result
            elif step.timeout_ms is not None and not was_async:
                return self.failed(index, step, attempt, Fail(_NOT_ASYNC))
            else:
                result = typed.encode(None if step.kind == "undo" else value, step.returns)
            if step.returns is not None:
                _check_fit(result, step.returns)
        except ValueError as error:
            # The step has had its effect, so another attempt would only repeat it.
            text = f"its result cannot be recorded: {error}"
            return self._fail(index, attempt, error, text, "failed")
        return self._end(index, attempt, "done", result=result)

    def failed(self, index: int, step: Step, attempt: Position, error: BaseException) -> Position:
        if self.worker.is_interrupt(error):
            raise error
        if fail := find(error, Fail):
            return self._fail(index, attempt, fail, error_text(fail), "fatal")
        if step.retry and (final := find(error, *step.retry.never)):
            return self._fail(index, attempt, final, error_text(final), "failed")
        config = with_retry(self._config, step.retry)
        if attempt.attempts >= config.max_attempts:
            return self._fail(index, attempt, error, error_text(error), "failed")
        retry_at = later(self.worker.now(), backoff_ms(config, attempt.attempts))
        return self._fail(index, attempt, error, error_text(error), "waiting", retry_at)

    def _fail(
        self,
        index: int,
        attempt: Position,
        error: BaseException,
        text: str,
        state: PositionState,
        retry_at: int | None = None,
    ) -> Position:
        began, now = attempt.attempted_at or 0, self.worker.now()
        failure = Failure(attempt.attempts, began, now, text, *origin_of(error))
        position = self._end(index, attempt, state, retry_at, failure=failure)
        self.host.attempt_failed(position, error)
        return position

    def _end(
        self,
        index: int,
        attempt: Position,
        state: PositionState,
        retry_at: int | None = None,
        result: Result | None = None,
        failure: Failure | None = None,
    ) -> Position:
        ended_at = None if state == "waiting" else self.worker.now()
        position = _after(attempt, state, ended_at, retry_at, result, failure)
        self.journal.put(index, position, failure)
        self.journal.commit_ending()
        return position


def was_interrupted(position: Position) -> bool:
    """Whether the step is to be tried again, after an attempt that may have had its effect."""
    state = position.state
    return state == "running" or (state == "waiting" and position.error == _INTERRUPTED)


async def finished(work: Awaitable[object], timeout_ms: int | None) -> object:
    """Await it, in a task that does nothing else, and cancel it after the timeout."""
    if timeout_ms is None:
        return await work
    import asyncio  # Slow to import, and most workflows do not need it.

    task: Any = asyncio.current_task()
    has_expired = False

    def expire() -> None:
        nonlocal has_expired
        has_expired = True
        task.cancel()

    timer = asyncio.get_running_loop().call_later(timeout_ms / 1000, expire)
    try:
        return await work
    except asyncio.CancelledError as cancelled:
        if not has_expired:
            raise
        timed_out = TimeoutError(f"the attempt timed out after {timeout_ms} ms")
        raise timed_out.with_traceback(cancelled.__traceback__) from None
    finally:
        timer.cancel()


def _check_fit(result: Result, returns: object) -> None:
    try:
        typed.decode(result, returns)
    except ValueError as error:
        raise ValueError(f"it {error}") from None


def _after(
    attempt: Position,
    state: PositionState,
    ended_at: int | None,
    wake_at: int | None,
    result: Result | None,
    failure: Failure | None,
) -> Position:
    """The same position in its next state."""
    return Position(
        attempt.kind,
        attempt.name,
        state,
        attempt.reached_at,
        ended_at,
        wake_at,
        attempt.attempts,
        attempt.attempted_at,
        result,
        failure.error if failure else None,
        error_type=failure.error_type if failure else None,
        undoable=attempt.undoable,
        undoes=attempt.undoes,
        child=attempt.child,
    )
