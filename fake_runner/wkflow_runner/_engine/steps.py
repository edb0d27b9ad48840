"""Steps, as the workflow sees them: their options, their results and their undos."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, overload

import attrs

from wkflow_runner._engine import typed
from wkflow_runner._engine.attempts import Task
from wkflow_runner._engine.cursor import Cursor, OwedUndo
from wkflow_runner._engine.errors import Mistake, StepFailed
from wkflow_runner._engine.records import Position
from wkflow_runner._engine.settings import Retry
from wkflow_runner._engine.times import Duration, duration_ms
from wkflow_runner._engine.values import checked_name, quoted

T = TypeVar("T")
Undo = Callable[[Any], object]


@attrs.frozen
class StepResult(Generic[T]):
    """What `Run.try_step` gives: a value, or the error of the last attempt."""

    ok: bool
    value: T | None
    error: str | None
    attempts: int
    error_type: str | None = attrs.field(default=None, eq=False)
    """The name of the class of the last attempt's exception."""

    def __bool__(self) -> bool:
        return self.ok


if TYPE_CHECKING:
    from typing_extensions import TypedDict, TypeForm, Unpack

    class Options(TypedDict, Generic[T], total=False):
        """What every kind of step takes; see `Run.step`."""

        returns: TypeForm[T] | None
        retry: Retry | None
        timeout: Duration | None
        undo: Callable[[T], object] | None

    # The two cases, so that a type checker learns from `ok` which of the fields is there.

    class Succeeded(StepResult[T]):
        ok: Literal[True]
        value: T
        error: None

        def __bool__(self) -> Literal[True]: ...

    class Failed(StepResult[T]):
        ok: Literal[False]
        value: None
        error: str

        def __bool__(self) -> Literal[False]: ...


class Step(Generic[T]):
    """One of the steps that `Run.gather` runs side by side. It takes what `Run.step` takes."""

    @overload
    def __init__(
        self, name: str, function: Callable[[], Awaitable[T]], **options: Unpack[Options[T]]
    ) -> None: ...
    @overload
    def __init__(
        self, name: str, function: Callable[[], T], **options: Unpack[Options[T]]
    ) -> None: ...
    def __init__(
        self,
        name: str,
        function: Callable[[], object],
        *,
        returns: object = None,
        retry: Retry | None = None,
        timeout: Duration | None = None,
        undo: Undo | None = None,
    ) -> None:
        self._task = checked_step(name, function, returns, retry, timeout, undo)


def checked_step(
    name: str,
    function: Callable[..., object],
    returns: object,
    retry: Retry | None,
    timeout: Duration | None,
    undo: Undo | None,
) -> Task:
    check_callable(function)
    if returns is not None:
        typed.check_type(returns)
    if retry is not None and not isinstance(retry, Retry):
        raise TypeError(f"retry must be a Retry, not {type(retry).__name__}")
    if undo is not None and not callable(undo):
        raise TypeError(f"undo must be a function, not {type(undo).__name__}")
    ms = None if timeout is None else duration_ms("timeout", timeout)
    return Task("step", checked_name(name), function, returns, retry, ms, undo)


def check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"a step takes a function to call, such as a lambda, not {type(function).__name__}"
        )


def attempt(cursor: Cursor, step: Task) -> Position:
    """The step's position once it is done or out of attempts."""
    if cursor.order:
        cursor.check_order(cursor.next, step)
    position = cursor.reach(step.kind, step.name, lambda r, index: r.step(index, step))
    remember_undo(cursor, cursor.next - 1, step, position)
    return position


def value_of(cursor: Cursor, position: Position, returns: object) -> Any:
    """The result of a step that has ended. Raises `StepFailed` if it has none."""
    if position.state != "done":
        raise failure(cursor, position)
    if returns is not None and cursor.recorder:
        cursor.recorder.host.reads_types = True
    try:
        return None if position.result is None else typed.decode(position.result, returns)
    except (ValueError, Mistake) as error:
        cursor.fault(f"the recorded result of {quoted(position.name)} {error}")


def outcome_of(cursor: Cursor, position: Position, returns: object) -> StepResult[Any]:
    """As `value_of`, but only a step that raised `Fail` raises."""
    value = None if position.state == "failed" else value_of(cursor, position, returns)
    is_ok = position.state == "done"
    return StepResult(is_ok, value, position.error, position.attempts, position.error_type)


def failure(cursor: Cursor, position: Position, item: int | None = None) -> StepFailed:
    is_fatal = position.state == "fatal"
    text = position.error or "" if is_fatal else failure_text(position, item, cursor)
    return StepFailed(text, position.name, position.attempts, position.error_type)


def failure_text(position: Position, item: int | None, cursor: Cursor | None = None) -> str:
    undo = "undo of" if item is None else f"undo of item {item} of map"
    what = {"item": f"item {item} of map", "undo": undo, "child": "the start of child"}
    is_like_wasmkeep = cursor and cursor.recorder and not cursor.recorder.config.hold
    attempts = "attempt" if position.attempts == 1 and not is_like_wasmkeep else "attempts"
    return (
        f"{what.get(position.kind, 'step')} {quoted(position.name)} failed after "
        f"{position.attempts} {attempts}: {position.error}"
    )


def remember_undo(
    cursor: Cursor, index: int, step: Task, position: Position, item: int | None = None
) -> None:
    """If the step has one, and has given the result that it needs."""
    if step.undo is not None and position.state == "done":
        cursor.undos.append((index, step.undo, step.returns, step.retry, item))


def undo_task(cursor: Cursor, owed: OwedUndo) -> Task:
    index, undo, returns, retry, item = owed
    position = cursor.positions[index]

    def call() -> object:
        return undo(typed.decode(position.result or b"", returns))

    return Task("undo", position.name, call, retry=retry, undoes=index, item=item)
