"""Steps that run side by side: the items of a map, and those that are gathered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from wkflow_runner._engine import steps
from wkflow_runner._engine.attempts import Task, must_finish
from wkflow_runner._engine.cursor import Cursor
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Position
from wkflow_runner._engine.steps import Step, Undo
from wkflow_runner._engine.values import quoted


def map_items(
    cursor: Cursor,
    template: Task,
    iterable: Iterable[object],
    concurrency: int,
    undo: Undo | None,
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
        return template._replace(
            kind="item", function=function, item=number, given=(items[number],)
        )

    def recorded() -> list[Position]:
        following = cursor.positions[first : first + len(items)]
        return list(takewhile(lambda position: position.kind == "item", following))

    halts = _is_fatal if tries else _has_failed
    positions = _finish(cursor, name, len(items), task, recorded, concurrency, halts)
    if undo is not None:
        for number, position in enumerate(positions):
            if position.state == "done":
                steps.remember_undo(cursor, first + number, template, undo, number)
    _check_finished(cursor, positions, len(items), halts)
    give = steps.outcome_of if tries else steps.value_of
    return [give(cursor, position, template.returns) for position in positions]


def gather(cursor: Cursor, given: Sequence[Step[Any]]) -> tuple[Any, ...]:
    """Each takes the position that it would have as a step of its own."""
    if not all(isinstance(step, Step) for step in given):
        raise TypeError('gather takes steps, as in wf.gather(Step("a", f), Step("b", g))')
    if not given:
        return ()
    tasks, first = [step._task for step in given], cursor.next
    if cursor.is_ending:
        cursor.check_not_cancelled()
    if first >= cursor.end:
        cursor.check_for_a_bug()
    for index, task in enumerate(tasks[: max(cursor.end - first, 0)], first):
        cursor.check(index, "step", task.name)
    if first + len(tasks) > cursor.end and cursor.may_record():
        cursor.move(tasks[0].name, lambda recorder, index: recorder.line_up(index, tasks), first)

    def recorded() -> list[Position]:
        following = cursor.positions[first : first + len(tasks)]
        return list(takewhile(lambda position: position.kind == "step", following))

    count = len(tasks)
    positions = _finish(
        cursor, tasks[0].name, count, tasks.__getitem__, recorded, count, _has_failed
    )
    for index, (step, position) in enumerate(zip(given, positions, strict=False), first):
        if step._undo is not None and position.state == "done":
            steps.remember_undo(cursor, index, step._task, step._undo)
    _check_finished(cursor, positions, count, _has_failed)
    return tuple(map(partial(steps.value_of, cursor), positions, (task.returns for task in tasks)))


def _finish(
    cursor: Cursor,
    name: str,
    count: int,
    task: Callable[[int], Task],
    recorded: Callable[[], list[Position]],
    concurrency: int,
    halts: Callable[[Position], bool],
) -> list[Position]:
    """Their positions, once none will change again, so that every replay finds the same."""
    first, has_moved = cursor.next, False
    for number in range(count if cursor.order else 0):
        cursor.check_order(first + number, task(number))
    while True:
        positions = recorded()
        cursor.next = first + len(positions)
        left = [number for number, position in enumerate(positions) if position.is_pending]
        left += range(len(positions), count)
        if left and (any(map(halts, positions)) or not cursor.may_record()):
            left = [n for n in left if n < len(positions) and must_finish(positions[n])]
        if not left:
            return positions
        if has_moved:
            pending = [positions[number] for number in left if number < len(positions)]
            is_held = any(position.unrecorded_by for position in pending)
            can_wait = len(pending) == len(left) and all(p.attempts for p in pending)
            cursor.wait_for(pending if can_wait or is_held else [])
        tasks = {first + number: task(number) for number in left}
        cursor.move(name, partial(_attempt_all, tasks, concurrency, halts), first)
        has_moved = True


def _attempt_all(
    tasks: dict[int, Task],
    concurrency: int,
    halts: Callable[[Position], bool],
    recorder: Recorder,
    _: int,
) -> None:
    recorder.side_by_side(tasks, concurrency, halts)


def _check_finished(
    cursor: Cursor, positions: Sequence[Position], count: int, halts: Callable[[Position], bool]
) -> None:
    unfinished = [(n, position) for n, position in enumerate(positions) if position.state != "done"]
    for number, position in unfinished:
        if halts(position):
            raise steps.failure(cursor, position, number)
    if len(positions) < count or any(position.is_pending for _, position in unfinished):
        cursor.cut_short()


def _has_failed(position: Position) -> bool:
    return position.state in ("failed", "fatal")


def _is_fatal(position: Position) -> bool:
    return position.state == "fatal"


def _items(count: int) -> str:
    return "1 item" if count == 1 else f"{count} items"
