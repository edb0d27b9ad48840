"""One pass of a workflow function over its record, and the undos after a failure or a cancel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import copy_context

from wkflow_runner._engine import values
from wkflow_runner._engine.attempts import Task
from wkflow_runner._engine.cursor import Cursor, Park
from wkflow_runner._engine.errors import Fail, Mistake, error_text, find, joined, truncate_utf8
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Ending, Position
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.seams import Record
from wkflow_runner._engine.steps import failure_text, undo_task
from wkflow_runner._engine.unwinding import Leave, Stop, was_raised_in_clean_up
from wkflow_runner._engine.values import quoted

Code = Callable[[Run, bytes], object]

_LEFT_THE_FUNCTION = ("completed", "failed", "restarted", "cancelled")


def play(code: Code, recorder: Recorder, park: Park | None = None) -> Ending:
    """Take an instance as far as it can go now."""
    passed_trials: frozenset[int] = frozenset()
    while True:
        cursor = Cursor(recorder.journal, recorder, is_ending=recorder.is_ending, park=park)
        cursor.passed_trials = passed_trials
        # With a context of its own, what one run sets is not seen by the next, or by the caller.
        context = copy_context()
        ending = context.run(_call, code, cursor)
        assert cursor.recorder is not None
        recorder = cursor.recorder
        if cursor.trial is None or ending.exception is cursor.trial[1]:
            break
        passed_trials |= {cursor.trial[0]}

    cursor.write_ignored_input()
    is_early = cursor.next < cursor.end and ending.how in _LEFT_THE_FUNCTION
    if is_early and (cursor.is_ending or recorder.config.hold):
        ending = Ending("faulty", error=_ends_early(cursor, ending))
    # Code that breaks off on replay may not have come as far as the latest progress.
    if not (ending.is_fault and cursor.is_replaying):
        cursor.write_progress()
    if cursor.is_ending:
        return context.run(_undo, cursor, recorder, ending)
    if ending.how == "crashed":
        return ending._replace(retry_at=recorder.retry_at)
    if ending.how == "restarted" and cursor.undos:
        name = undo_task(cursor, cursor.undos[-1]).name
        error = (
            f"wf.restart would forget the undo of {quoted(name)}: call wf.keep() "
            "first, if what has been done is final"
        )
        return Ending("faulty", error=error)
    if ending.how == "failed" and not cursor.undos:
        return ending._replace(error=joined(ending.error, *_not_undone(cursor)))
    return ending._replace(must_undo=True) if ending.how == "failed" else ending


def replay(code: Code, record: Record) -> tuple[Ending, Cursor]:
    """Follow the record, with no step run and nothing written. The cursor shows how far it got."""
    cursor = Cursor(record, None)
    return copy_context().run(_call, code, cursor), cursor


def _call(code: Code, cursor: Cursor) -> Ending:
    try:
        returned = code(Run(cursor), cursor.record.input)
    except BaseException as error:
        return cursor.finish(_ending_for(error, cursor))
    if cursor.restart_input is not None:
        return cursor.finish(Ending("restarted", output=cursor.restart_input))
    try:
        return cursor.finish(Ending("completed", output=values.encode_output(returned)))
    except (TypeError, ValueError, Mistake) as error:
        return cursor.finish(Ending("faulty", error=error_text(error)))


def _ending_for(error: BaseException, cursor: Cursor) -> Ending:
    stopped = cursor.ending
    if stopped and (stopped.is_fault or stopped.exception or find(error, Stop)):
        return stopped
    if fail := find(error, Fail):
        return Ending("failed", error=error_text(fail), cause=fail)
    if isinstance(error, Mistake):
        return Ending("faulty", error=error_text(error))
    if find(error, Leave):
        if cursor.was_cut_short:
            return Ending("cancelled")
        return Ending("restarted", output=cursor.restart_input)
    # On WasmKeep the exception would end the event, and the stop would be lost with it (R13).
    cursor.ending = None
    return Ending("crashed", exception=error)


def _ends_early(cursor: Cursor, ending: Ending) -> str:
    position = cursor.positions[cursor.next]
    how = {"completed": "returns", "restarted": "restarts", "cancelled": "ends its clean-up"}
    return truncate_utf8(
        f"the code ends before position {cursor.next}, which was {position.kind} "
        f"{quoted(position.name)}: it {how.get(ending.how) or f'fails with: {ending.error}'}"
    )


def _undo(cursor: Cursor, recorder: Recorder, ending: Ending) -> Ending:
    """The replay has gathered the undos of the finished steps. Run them, last first."""
    # A bug past the end of the record hides no undo, and the cancel is the way out of it.
    # But one in a clean-up would lose that clean-up.
    is_past_the_end = cursor.next >= cursor.end and not cursor.was_cut_short
    bug = ending.exception if ending.how == "crashed" and is_past_the_end else None
    if ending.how not in _LEFT_THE_FUNCTION and (bug is None or was_raised_in_clean_up(bug)):
        return ending
    failures: list[str] = []
    cause = None if cursor.was_cut_short else ending.cause
    cursor.ending, positions = None, cursor.positions
    begun = {positions[index].undoes: index for index in range(cursor.end, len(positions))}
    try:
        for owed in reversed(cursor.undos):
            index = begun.get(owed[0])
            if index is not None and positions[index].state == "done":
                continue
            undo = undo_task(cursor, owed)
            position = _attempt_undo(cursor, undo, len(positions) if index is None else index)
            if position.state != "done":
                failures.append(failure_text(position, undo.item, cursor))
                if recorder.config.hold:
                    cursor.fault(failures[-1])
    except Stop:
        assert cursor.ending is not None
        return cursor.ending
    problems = [*cursor.left_out, *_not_undone(cursor), *failures]
    if ending.how == "failed" and cursor.was_cut_short:
        problems.insert(0, f"its clean-up failed: {ending.error}")
    return cursor.finish(Ending("undone", error=joined(*problems), cause=cause))


def _attempt_undo(cursor: Cursor, undo: Task, index: int) -> Position:
    while True:
        position = cursor.move(undo.name, lambda recorder, at: recorder.undo(at, undo), index)
        if position is not None and not position.is_pending:
            return position
        cursor.wait_for([position] if position else [])


def _not_undone(cursor: Cursor) -> Iterator[str]:
    """An undo needs a result. Only a `Fail` at the first attempt says that there was no effect."""
    first_item, with_undo = 0, {owed[0] for owed in cursor.undos}
    for index, position in enumerate(cursor.positions[cursor.kept :], cursor.kept):
        if position.kind == "map":
            first_item = index + 1
        if not position.undoable or index in with_undo:
            continue
        if position.state != "fatal" or position.attempts != 1:
            what = f"item {index - first_item} of map" if position.kind == "item" else "step"
            why = "has lost its undo" if position.state == "done" else "may have had its effect"
            yield f"{what} {quoted(position.name)} {why}, and was not undone"
