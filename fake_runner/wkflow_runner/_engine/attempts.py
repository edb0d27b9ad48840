"""Making an attempt at a step, and recording how it went (R7, R8, R9, R15)."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from wkflow_runner._engine import typed
from wkflow_runner._engine.errors import Fail, Mistake, error_text, find, origin_of
from wkflow_runner._engine.records import ChildLink, Failure, Kind, Position, PositionState
from wkflow_runner._engine.seams import EngineHost, Journal
from wkflow_runner._engine.set_order import Given
from wkflow_runner._engine.settings import Config, Retry, backoff_ms, with_retry
from wkflow_runner._engine.times import END_OF_TIME, later
from wkflow_runner._engine.values import Encoded, Result
from wkflow_runner._engine.variables import Variables
from wkflow_runner._engine.versions import version_of

_INTERRUPTED = "the last attempt did not finish (trapped or cut)"
_NEVER_AWAITABLE = (str, bytes, int, dict, list, type(None))


class Task(NamedTuple):
    """Anything that is attempted: a step, an item of a map, an undo or the start of a child."""

    kind: Kind
    name: str
    function: Callable[[], object]
    returns: Any = None
    retry: Retry | None = None
    timeout_ms: int | None = None
    undo: Callable[[Any], object] | None = None
    undoes: int | None = None
    child: ChildLink | None = None
    item: int | None = None
    of_loops: Variables | None = None
    """What sets it apart in its loop, if the stack will not tell when it runs; see `set_order`."""


class Attempt(NamedTuple):
    """What `current` tells a running step."""

    key: str
    number: int
    host: EngineHost
    has_timeout: bool


running: ContextVar[Attempt | None] = ContextVar("wkflow_runner_attempt", default=None)


class Attempts:
    """The attempts of one run."""

    checks_order = False
    """Whether the record may be replayed by a process with another hash seed."""

    def __init__(self, journal: Journal, host: EngineHost, config: Config, is_ending: bool) -> None:
        self.journal = journal
        self.config = config
        self.is_ending = is_ending
        """Whether the instance is cancelled or has failed. New positions are then clean-up."""
        self.host = host
        self.worker = host.worker
        self.moved = 0
        """How many times this run has moved a position on."""
        self.retry_at: int | None = None
        """The end of the backoff that counts from the start of the latest attempt."""
        self.woke_early_for: Position | None = None
        """An interrupted attempt that this run found, and whose backoff is not over."""
        self._budget_ends_at = later(self.worker.now(), config.run_budget_ms)

    def function_of(self, step: Task) -> Callable[[], object]:
        """What an attempt calls. A subclass may put something else in its place."""
        return step.function

    def why_interrupted(self, attempt: Position) -> str:
        """What a subclass can add to the error of an attempt that never ended."""
        return ""

    def step(self, index: int, step: Task) -> Position | None:
        """Take a step as far as it can go now. ``None`` leaves the attempt to the next run."""
        before = self.settle(index, step)
        if before is not None and not self.is_due(before):
            return before
        return self.attempt(index, step, before)

    def undo(self, index: int, undo: Task) -> Position | None:
        """As `step`. But an undo is never given up, so each try of a held instance attempts it."""
        positions = self.journal.positions
        if self.config.hold and index < len(positions) and not positions[index].is_pending:
            return self.attempt(index, undo, positions[index])
        return self.step(index, undo)

    def attempt(self, index: int, step: Task, before: Position | None) -> Position | None:
        attempt = self.begin(index, step, before)
        if attempt is None:
            return None
        token = running.set(self.context(index, step, attempt))
        try:
            if step.timeout_ms is not None:
                value = self.worker.run_async(self.call_beside(step))
            else:
                value = self.worker.call_step(self.function_of(step))
                if type(value) not in _NEVER_AWAITABLE and inspect.isawaitable(value):
                    value = self.worker.run_async(_awaited(value))
        except BaseException as error:
            return self.failed(index, step, attempt, error)
        finally:
            running.reset(token)
        return self.returned(index, step, attempt, value)

    async def call_beside(self, step: Task) -> object:
        """Call the step's function, in a task that does nothing else, until its timeout."""

        async def call() -> object:
            blocks = not inspect.iscoroutinefunction(step.function)
            value = await self.worker.call_beside(self.function_of(step), blocks)
            return await value if inspect.isawaitable(value) else value

        return await (call() if step.timeout_ms is None else _within(call(), step.timeout_ms))

    def settle(self, index: int, step: Task) -> Position | None:
        """The step's record, once an attempt that never ended has been counted as failed."""
        positions = self.journal.positions
        if index >= len(positions):
            return None
        position, config = positions[index], with_retry(self.config, step.retry)
        if position.unrecorded_by is not None:
            # The effect has happened, and the same code would only give such a result again.
            if position.unrecorded_by != version_of(step.function, step.returns):
                position = position._replace(wake_at=self.worker.now(), unrecorded_by=None)
                self.journal.put(index, position)
            return position
        began = position.attempted_at or 0
        failure = Failure(position.attempts, began, None, position.error or "")
        if position.state == "running":
            error = _INTERRUPTED + self.why_interrupted(position)
            failure = Failure(position.attempts, began, None, error)
            retry_at = later(began, backoff_ms(config, _counted(position)))
            position = position._replace(must_finish=_is_taken_back(position))
            position = self._end(index, position, "waiting", retry_at, failure=failure)
            if not self.is_due(position):
                self.woke_early_for = position
            self.host.attempt_failed(position, None)
        if (
            _was_interrupted(position)
            and self.is_due(position)
            and _counted(position) >= config.max_attempts
        ):
            position = _after(position, "failed", self.worker.now(), None, None, failure)
            self.journal.put(index, position)
        return position

    def is_due(self, position: Position) -> bool:
        return position.is_pending and (position.wake_at or 0) <= self.worker.now()

    def is_out_of_time(self) -> bool:
        return self.worker.now() >= self._budget_ends_at

    def end_soon(self) -> None:
        self._budget_ends_at = 0

    def begin(self, index: int, step: Task, before: Position | None) -> Position | None:
        """Count an attempt durably, unless the run must end first."""
        has_attempted = self.retry_at is not None
        if (has_attempted and self.is_out_of_time()) or self.worker.should_pause(self.moved):
            return None
        now, captured = self.worker.now(), before.captured if before else None
        if self.checks_order and step.kind != "undo":
            captured = captured or Given(step.function, step.of_loops).as_recorded()
        attempt = Position(
            step.kind,
            step.name,
            "running",
            reached_at=before.reached_at if before else now,
            attempts=before.attempts + 1 if before else 1,
            attempted_at=now,
            undoable=step.undo is not None,
            undoes=step.undoes,
            child=step.child,
            is_clean_up=before.is_clean_up if before else self.is_ending,
            must_finish=before is not None and must_finish(before),
            attempts_before=before.attempts_before if before else 0,
            gathered_at=before.gathered_at if before else None,
            captured=captured,
        )
        config = self.config if step.retry is None else with_retry(self.config, step.retry)
        backoff = backoff_ms(config, attempt.attempts - attempt.attempts_before)
        if not self.journal.commit_attempt(index, attempt):
            return None
        self.retry_at = later(now, backoff)
        self.moved += 1
        return attempt

    def context(self, index: int, step: Task, attempt: Position) -> Attempt:
        key = f"{self.journal.run_id}-{index}"
        return Attempt(key, attempt.attempts, self.host, step.timeout_ms is not None)

    def returned(self, index: int, step: Task, attempt: Position, value: object) -> Position:
        try:
            if isinstance(value, Encoded):
                result = value.result
                _check_fit(result, step.returns)
            else:
                result = typed.encode(None if step.kind == "undo" else value, step.returns)
        except (ValueError, Mistake) as error:
            text = f"its result cannot be recorded: {error}"
            if not self.config.hold:
                return self.record_failure(index, attempt, error, text, "failed")
            version = version_of(step.function, step.returns)
            attempt = attempt._replace(must_finish=attempt.undoable, unrecorded_by=version)
            return self.record_failure(index, attempt, error, text, "waiting", END_OF_TIME)
        return self._end(index, attempt, "done", result=result)

    def failed(self, index: int, step: Task, attempt: Position, error: BaseException) -> Position:
        if self.worker.is_interrupt(error):
            raise error
        if fail := find(error, Fail):
            return self.record_failure(index, attempt, fail, error_text(fail), "fatal")
        if step.retry and (final := find(error, *step.retry.never)):
            return self.record_failure(index, attempt, final, error_text(final), "failed")
        config = with_retry(self.config, step.retry)
        if _counted(attempt) >= config.max_attempts:
            return self.record_failure(index, attempt, error, error_text(error), "failed")
        retry_at = later(self.worker.now(), backoff_ms(config, _counted(attempt)))
        return self.record_failure(index, attempt, error, error_text(error), "waiting", retry_at)

    def record_failure(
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


def must_finish(position: Position) -> bool:
    """Whether a pending step is attempted even after a cancel, because its undo needs a result.

    That is so once an attempt has been interrupted, since without the crash it would have one.
    So it is for a child's start: it may have arrived after the child's cancel, or still be coming.
    """
    if not (_is_taken_back(position) and position.is_pending):
        return False
    return position.must_finish or position.state == "running" or _was_interrupted(position)


def _was_interrupted(position: Position) -> bool:
    return position.error is not None and position.error.startswith(_INTERRUPTED)


def _is_taken_back(position: Position) -> bool:
    return position.undoable or (position.child is not None and not position.child.detached)


def _counted(position: Position) -> int:
    """The attempts that count toward the limit and the backoff."""
    return position.attempts - position.attempts_before


async def _awaited(work: Awaitable[object]) -> object:
    return await work


async def _within(work: Awaitable[object], timeout_ms: int) -> object:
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
    # With _replace, a whole step in memory takes 9% more instructions.
    kind, name, _, reached_at, _, _, attempts, attempted_at = attempt[:8]
    error, error_type = (failure.error, failure.error_type) if failure else (None, None)
    new = (kind, name, state, reached_at, ended_at, wake_at, attempts, attempted_at, result, error)
    return tuple.__new__(Position, (*new, (), error_type, *attempt[12:]))
