"""Steps that run side by side: the items of a map, and those that are gathered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from types import MethodType
from typing import Any

from wkflow_runner._engine import steps
from wkflow_runner._engine.attempts import Task, must_finish
from wkflow_runner._engine.cursor import Cursor
from wkflow_runner._engine.records import Kind, Position
from wkflow_runner._engine.steps import Step
from wkflow_runner._engine.values import LONG_JSON, decode_result, quoted
from wkflow_runner._engine.variables import FunctionVariables, loop_variables

_kind_of, _state_of, _result_of = map(attrgetter, ("kind", "state", "result"))


def map_items(
    cursor: Cursor,
    template: Task,
    iterable: Iterable[object],
    concurrency: int,
    *,
    tries: bool,
) -> list[Any]:
    """A map is one position with the number of items, followed by those that have begun."""
    if type(concurrency) is not int or concurrency < 1:
        raise ValueError(f"concurrency must be a whole number from 1 up, not {concurrency!r}")
    if isinstance(iterable, set | frozenset):
        raise TypeError("a set's order can differ on replay: give map sorted(items) instead")
    items, name = list(iterable), template.name
    count = str(len(items))
    header = cursor.reach("map", name, lambda r, index: r.note(index, "map", name, lambda _: count))
    first = cursor.next
    if header.result != count:
        now = f"map {quoted(name)} of {_items(len(items))}"
        cursor.diverge(first - 1, now, ("map", name), was=f" of {_items(header.value)}")

    def task(number: int) -> Task:
        function = partial(template.function, items[number])  # type: ignore[call-arg]
        return template._replace(kind="item", function=function, item=number, of_loops={})

    halts = _is_fatal if tries else _has_failed
    positions = _finish(cursor, name, "item", len(items), task, concurrency, halts)
    if template.undo is not None:
        for number, position in enumerate(positions):
            steps.remember_undo(cursor, first + number, template, position, number)
    _check_finished(cursor, positions, len(items), halts)
    if not tries and template.returns is None:
        results = list(map(_result_of, positions))
        # One call of the parser is far quicker than one for each of many short results.
        if set(map(type, results)) == {str} and max(map(len, results)) < LONG_JSON:
            return list(decode_result(f"[{','.join(results)}]"))
    give = steps.outcome_of if tries else steps.value_of
    return [give(cursor, position, template.returns) for position in positions]


def gather(cursor: Cursor, given: Sequence[Step[Any]]) -> tuple[Any, ...]:
    """Each takes the position that it would have as a step of its own."""
    if not all(isinstance(step, Step) for step in given):
        raise TypeError('gather takes steps, as in wf.gather(Step("a", f), Step("b", g))')
    if not given:
        return ()
    tasks, first = [step._task for step in given], cursor.next
    if cursor.checks_order:
        tasks = list(map(_with_its_loops, tasks))
    if cursor.is_ending:
        cursor.check_not_cancelled()
    if first >= cursor.end:
        cursor.check_for_a_bug()
    for index, task in enumerate(tasks[: max(cursor.end - first, 0)], first):
        cursor.check(index, "step", task.name)
    if first + len(tasks) > cursor.end and cursor.may_record():
        cursor.move(tasks[0].name, lambda recorder, index: recorder.line_up(index, tasks), first)

    count = len(tasks)
    positions = _finish(cursor, tasks[0].name, "step", count, tasks.__getitem__, count, _has_failed)
    for index, (task, position) in enumerate(zip(tasks, positions, strict=False), first):
        steps.remember_undo(cursor, index, task, position)
    _check_finished(cursor, positions, count, _has_failed)
    return tuple(map(partial(steps.value_of, cursor), positions, (task.returns for task in tasks)))


def _with_its_loops(task: Task) -> Task:
    """It will run on an event loop, out of sight of the workflow's loops."""
    own = FunctionVariables(task.function)
    its_object = {"self": own.all["self"]} if isinstance(task.function, MethodType) else {}
    return task._replace(of_loops=loop_variables(own) | its_object)


def _finish(
    cursor: Cursor,
    name: str,
    kind: Kind,
    count: int,
    task: Callable[[int], Task],
    concurrency: int,
    halts: Callable[[Position], bool],
) -> list[Position]:
    """Their positions, once none will change again, so that every replay finds the same."""
    first, has_moved = cursor.next, False

    def attempt_all(pending: Iterable[int], new: range) -> None:
        begun = {at: task(at - first) for at in pending}
        not_begun = ((at, task(at - first)) for at in new)  # A run may get to only a few.
        cursor.move(name, lambda r, _: r.side_by_side(begun, not_begun, concurrency, halts), first)

    for number in range(count if cursor.order else 0):
        cursor.check_order(first + number, task(number))
    while True:
        positions = _recorded(cursor, first, count, kind)
        cursor.next = first + len(positions)
        unfinished = _unfinished(positions)
        pending = {first + n: one for n, one in unfinished.items() if one.is_pending}
        new = range(cursor.next, first + count)
        if (pending or new) and (any(map(halts, unfinished.values())) or not cursor.may_record()):
            pending, new = {at: one for at, one in pending.items() if must_finish(one)}, range(0)
        if not pending and not new:
            return positions
        if has_moved:
            waiting = list(pending.values())
            is_held = any(position.unrecorded_by for position in waiting)
            can_wait = not new and all(position.attempts for position in waiting)
            cursor.wait_for(waiting if can_wait or is_held else [])
        attempt_all(pending, new)
        has_moved = True


def _recorded(cursor: Cursor, first: int, count: int, kind: Kind) -> list[Position]:
    following = list(cursor.positions[first : first + count])
    kinds = list(map(_kind_of, following))
    return following[: min(map(kinds.index, set(kinds) - {kind}), default=count)]


def _unfinished(positions: Sequence[Position]) -> dict[int, Position]:
    """By their numbers. In a long map they are few and late, so the others are passed quickly."""
    states = list(map(_state_of, positions))
    start = min(map(states.index, set(states) - {"done"}), default=len(states))
    return {n: positions[n] for n in range(start, len(states)) if states[n] != "done"}


def _check_finished(
    cursor: Cursor, positions: Sequence[Position], count: int, halts: Callable[[Position], bool]
) -> None:
    unfinished = _unfinished(positions)
    for number, position in unfinished.items():
        if halts(position):
            raise steps.failure(cursor, position, number)
    if len(positions) < count or any(position.is_pending for position in unfinished.values()):
        cursor.cut_short()


def _has_failed(position: Position) -> bool:
    return position.state in ("failed", "fatal")


def _is_fatal(position: Position) -> bool:
    return position.state == "fatal"


def _items(count: int) -> str:
    return "1 item" if count == 1 else f"{count} items"
