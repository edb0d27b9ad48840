"""Steps and maps, as the workflow sees them: their options, their results and their undos."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import attrs

from wkflow_runner._engine import typed
from wkflow_runner._engine.attempts import Step, was_interrupted
from wkflow_runner._engine.cursor import Cursor
from wkflow_runner._engine.records import Ending, Position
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
    from typing_extensions import TypedDict, TypeForm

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


def checked_step(
    name: str,
    function: Callable[..., object],
    returns: object,
    retry: Retry | None,
    timeout: Duration | None,
    undo: Undo | None,
) -> Step:
    check_callable(function)
    if returns is not None:
        typed.check_type(returns)
    if retry is not None and not isinstance(retry, Retry):
        raise TypeError(f"retry must be a Retry, not {type(retry).__name__}")
    if undo is not None and not callable(undo):
        raise TypeError(f"undo must be a function, not {type(undo).__name__}")
    ms = None if timeout is None else duration_ms("timeout", timeout)
    return Step("step", checked_name(name), function, returns, retry, ms, undo is not None)


def check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"a step takes a function to call, such as a lambda, not {type(function).__name__}"
        )


def attempt(cursor: Cursor, step: Step, undo: Undo | None = None) -> Position:
    """The step's position once it is done or out of attempts."""
    if undo is not None and (recorded := cursor.peek()) and was_interrupted(recorded):
        cursor.interrupted[cursor.next] = step
    position = cursor.reach(step.kind, step.name, lambda r, index: r.step(index, step))
    if position.state == "fatal":
        cursor.fail(position.error or "")
    if undo is not None and position.state == "done":
        _remember_undo(cursor, cursor.next - 1, step.returns, undo)
    return position


def result_of(cursor: Cursor, step: Step, position: Position) -> Any:
    if position.state != "done":
        cursor.fail(failure_text(position, step.item))
    return value_of(position, step.returns)


def value_of(position: Position, returns: object) -> Any:
    try:
        return None if position.result is None else typed.decode(position.result, returns)
    except ValueError as error:
        raise TypeError(f"the recorded result of {quoted(position.name)} {error}") from None


def failure_text(position: Position, item: int | None = None) -> str:
    name = quoted(position.name)
    undo = "undo of" if item is None else f"undo of item {item} of map"
    what = {"item": f"item {item} of map", "undo": undo, "child": "the start of child"}
    return (
        f"{what.get(position.kind, 'step')} {name} failed after {position.attempts} attempts: "
        f"{position.error}"
    )


def map_items(
    cursor: Cursor, template: Step, items: Sequence[object], concurrency: int, undo: Undo | None
) -> list[Any]:
    name, count = template.name, str(len(items))
    header = cursor.reach("map", name, lambda r, index: r.note(index, "map", name, lambda _: count))
    first = cursor.next
    if header.result != count:
        now = f"map {quoted(name)} of {count} items"
        cursor.diverge(first - 1, now, ("map", name), was=f" of {header.value} items")

    def recorded() -> Sequence[Position]:
        end = cursor.end if cursor.recorder is None else len(cursor.positions)
        return cursor.positions[first : min(first + len(items), end)]

    positions = recorded()
    if len(positions) < len(items) or _any_pending(positions):
        steps = [
            template._replace(kind="item", function=partial(template.function, item), item=number)  # type: ignore[call-arg]
            for number, item in enumerate(items)
        ]
        cursor.move(name, lambda recorder: recorder.map(first, steps, concurrency))
        cursor.check_not_early()
        positions = recorded()
        if undo is not None:
            numbers = (n for n, position in enumerate(positions) if was_interrupted(position))
            cursor.interrupted |= {first + number: steps[number] for number in numbers}
    cursor.next = first + len(positions)

    if undo is not None:
        for index, position in enumerate(positions, first):
            if position.state == "done":
                _remember_undo(cursor, index, template.returns, undo, index - first)
    for number, position in enumerate(positions):
        if position.state in ("failed", "fatal"):
            is_fatal = position.state == "fatal"
            cursor.fail(position.error or "" if is_fatal else failure_text(position, number))
    if len(positions) < len(items) or (cursor.recorder is None and _any_pending(positions)):
        cursor.stop(Ending("paused"))
    if pending := [position for position in positions if position.is_pending]:
        cursor.wait_on(pending)
    return [value_of(position, template.returns) for position in positions]


def _any_pending(positions: Sequence[Position]) -> bool:
    return any(position.is_pending for position in positions)


def _remember_undo(
    cursor: Cursor, index: int, returns: object, undo: Undo, item: int | None = None
) -> None:
    position = cursor.positions[index]
    step = Step("undo", position.name, lambda: undo(value_of(position, returns)))
    cursor.undos.append(step._replace(undoes=index, item=item))
