"""One pass of a workflow function over its record (R6, R12, R13)."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple, NoReturn, TypeVar, cast

import attrs

from wkflow_runner._clock import END_OF_TIME, Duration, duration_ms, later, moment_ms
from wkflow_runner._config import WorkflowFunction
from wkflow_runner._engine import values
from wkflow_runner._engine.recorder import Fail, Recorder
from wkflow_runner._engine.records import Kind, Position
from wkflow_runner._engine.seams import Cut, Record
from wkflow_runner._engine.values import decode_result, quoted

T = TypeVar("T")

_RECORDING_FRAMES = 40
"""More stack than it takes to record a position and log its failure."""


@attrs.frozen
class StepResult(Generic[T]):
    """What `Run.try_step` gives: a value, or the error of the last attempt."""

    ok: bool
    value: T | None
    error: str | None
    attempts: int

    def __bool__(self) -> bool:
        return self.ok


class Ending(NamedTuple):
    """How a pass ended."""

    how: Literal["completed", "failed", "diverged", "waiting", "paused", "cut", "crashed", "broke"]
    """``paused``: there is more to do, in another pass. ``crashed``: the workflow's own code
    raised. ``broke``: the journal or the host raised."""
    output: bytes | None = None
    error: str | None = None
    exception: BaseException | None = None
    found: tuple[Kind, str] | None = None
    """What the code asked for where it diverged."""


class _Stop(BaseException):
    """Unwinds the workflow function. It is no `Exception`, so ``except Exception`` lets it by."""


class Run:
    """A workflow's way to do things durably. The runner makes one for each run.

    The nth call of a step, sleep or wait is position n. Each run starts from the top of the
    function and gets recorded positions back without doing them again, so the code between these
    calls must do the same every time: time, chance and I/O belong inside steps.
    """

    def __init__(self, record: Record, recorder: Recorder | None) -> None:
        self._record = record
        self._positions = record.positions
        self._recorder = recorder  # With none, the pass pauses where the record ends.
        self._next = 0
        self._replayable = len(self._positions)
        self._in_step: str | None = None
        self._ending: Ending | None = None

    @property
    def id(self) -> str:
        """The instance's id."""
        return self._record.id

    def step(self, name: str, function: Callable[[], T]) -> T:
        """Call ``function`` until it has returned once, and give what it returned.

        The result is ``bytes`` or anything JSON holds, and comes back as JSON gives it: a tuple
        as a list. An exception is retried after a backoff; out of attempts, the workflow fails.
        """
        index = self._next
        # A long replay spends its time here, so a recorded result takes the shortest way.
        if index < self._replayable:
            position = self._positions[index]
            if position.name == name and position.kind == "step" and position.result is not None:
                self._next = index + 1
                value: T = decode_result(position.result)
                return value
        position = self._step(name, function)
        if position.state == "failed":
            self._fail(
                f"step {quoted(position.name)} failed after {position.attempts} attempts: "
                f"{position.error}"
            )
        return cast("T", position.value)

    def step_keyed(self, name: str, function: Callable[[str], T]) -> T:
        """A `step` whose function gets a key that is the same on every attempt.

        An attempt can be cut after its effect, so pass the key on as an idempotency key.
        """
        _check_callable(function)
        key = self.step_key()
        return self.step(name, lambda: function(key))

    def try_step(self, name: str, function: Callable[[], T]) -> StepResult[T]:
        """A `step` that, out of attempts, hands the error over instead of failing the workflow."""
        position = self._step(name, function)
        return StepResult(
            position.state == "done", position.value, position.error, position.attempts
        )

    def step_key(self) -> str:
        """The key of the next position, as `step_keyed` would pass it. Ask before the step."""
        self._check_outside_step()
        return f"{self._record.run_id}-{self._next}"

    def sleep(self, name: str, duration: Duration) -> None:
        """Go on after ``duration``, in milliseconds or as a ``timedelta``."""
        self._check_may_go_on()
        ms = duration_ms("duration", duration)
        self._reach("sleep", name, Recorder.sleep, lambda now: later(now, ms))

    def sleep_until(self, name: str, moment: int | datetime) -> None:
        """Go on at ``moment``, in milliseconds since the Unix epoch or as an aware ``datetime``."""
        self._check_may_go_on()
        wake_at = moment_ms("moment", moment)
        self._reach("sleep", name, Recorder.sleep, lambda _: wake_at)

    def wait_for_event(self, name: str, timeout: Duration | None = None) -> bytes | None:
        """Take the oldest event of this name and give its payload, or ``None`` after ``timeout``.

        An event that was sent before the wait began counts too. An empty payload is not ``None``.
        """
        self._check_may_go_on()
        ms = END_OF_TIME if timeout is None else duration_ms("timeout", timeout)
        payload: bytes | None = self._reach("event", name, Recorder.wait, ms).value
        return payload

    def _step(self, name: str, function: Callable[[], object]) -> Position:
        self._check_may_go_on()
        _check_callable(function)
        self._in_step = name
        try:
            position = self._reach("step", name, Recorder.step, function)
        finally:
            self._in_step = None
        if position.state == "fatal":
            self._fail(position.error or "")
        return position

    def _reach(
        self,
        kind: Kind,
        name: str,
        advance: Callable[[Recorder, int, str, Any], Position | None],
        argument: object,
    ) -> Position:
        """Give the next position once it has ended, or stop the run."""
        name = values.checked_name(name)
        index = self._next
        self._next += 1
        if index < len(self._positions):
            recorded = self._positions[index]
            if recorded.kind != kind or recorded.name != name:
                error = (
                    f"the code changed the order of its steps: position {index} was "
                    f"{recorded.kind} {quoted(recorded.name)}, now {kind} {quoted(name)}"
                )
                self._stop(Ending("diverged", error=error, found=(kind, name)))
            if not recorded.is_pending:
                return recorded
        try:
            # Overflowing half-way through a write would pass for an error of the runner's own.
            _descend(_RECORDING_FRAMES)
        except RecursionError as error:
            self._stop(Ending("crashed", exception=error))
        try:
            position = advance(self._recorder, index, name, argument) if self._recorder else None
        except Cut:
            self._stop(Ending("cut"))
        except BaseException as error:
            self._stop(Ending("broke", exception=error))
        if position is None:
            self._stop(Ending("paused"))
        if position.is_pending:
            self._stop(Ending("waiting"))
        return position

    def _check_may_go_on(self) -> None:
        self._check_outside_step()
        if self._ending is not None:
            raise _Stop("this run of the workflow has stopped")

    def _check_outside_step(self) -> None:
        if self._in_step is not None:
            raise RuntimeError(
                f"step {quoted(self._in_step)} used wf: steps, sleeps, waits and step_key() "
                "belong in the workflow function, not inside a step"
            )

    def _fail(self, error: str) -> NoReturn:
        self._stop(Ending("failed", error=values.fitted(error)))

    def _stop(self, ending: Ending) -> NoReturn:
        self._end(ending)
        raise _Stop(f"this run of the workflow stops here ({ending.how})") from None

    def _end(self, ending: Ending) -> Ending:
        """The first ending decides, whatever the workflow does about it (R13)."""
        self._replayable = 0
        self._ending = self._ending or ending
        return self._ending


def play(
    workflow: WorkflowFunction, record: Record, recorder: Recorder | None
) -> tuple[Ending, int]:
    """Call the workflow from the top. Give how it ended, and how many positions it reached."""
    run = Run(record, recorder)
    try:
        returned = workflow(run, record.input)
    except Fail as failure:
        ending = Ending("failed", error=values.error_text(failure))
    except BaseException as error:
        ending = run._ending or Ending("crashed", exception=error)
    else:
        try:
            ending = Ending("completed", output=values.encode_output(returned))
        except (TypeError, ValueError) as error:
            ending = Ending("failed", error=str(error))
    return run._end(ending), run._next


def _descend(frames: int) -> None:
    if frames:
        _descend(frames - 1)


def _check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"a step takes a function to call, such as a lambda, not {type(function).__name__}"
        )
