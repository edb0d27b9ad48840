"""One pass of a workflow function over its record, and the undos after a failure or a cancel."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context

from wkflow_runner._engine import values
from wkflow_runner._engine.attempts import was_interrupted
from wkflow_runner._engine.cursor import THREADS, Cursor, Stop
from wkflow_runner._engine.errors import Fail, Mistake, error_text, find, truncate_utf8
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Ending
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.seams import Record
from wkflow_runner._engine.steps import failure_text

Code = Callable[[Run, bytes], object]


def play(code: Code, recorder: Recorder, is_undoing: bool) -> Ending:
    """Take an instance as far as it can go now."""
    # With a context of its own, what one run sets is not seen by the next, or by the caller.
    return copy_context().run(_play, code, recorder, is_undoing)


def replay(code: Code, record: Record) -> tuple[Ending, Cursor]:
    """Follow the record, with no step run and nothing written. The cursor shows how far it got."""
    cursor = Cursor(record, None)
    return copy_context().run(_call, code, cursor), cursor


def _play(code: Code, recorder: Recorder, is_undoing: bool) -> Ending:
    cursor = Cursor(recorder.journal, None if is_undoing else recorder)
    ending = _call(code, cursor)
    if is_undoing and ending.how not in ("crashed", "diverged"):
        return _undo(cursor, recorder)
    if ending.how == "crashed":
        return ending._replace(retry_at=recorder.retry_at)
    if ending.must_undo and not (cursor.undos or _still_interrupted(cursor)):
        return ending._replace(must_undo=False)
    return ending


def _call(code: Code, cursor: Cursor) -> Ending:
    try:
        returned = code(Run(cursor), cursor.record.input)
    except BaseException as error:
        ending = _ending_for(error, cursor)
    else:
        try:
            ending = Ending("completed", output=values.encode_output(returned))
        except (TypeError, ValueError) as error:
            ending = Ending("failed", error=str(error))
    ending = cursor.finish(ending)
    cursor.wait_for_other_threads()
    return ending


def _ending_for(error: BaseException, cursor: Cursor) -> Ending:
    if fail := find(error, Fail):
        return Ending("failed", error=error_text(fail), must_undo=True)
    if isinstance(error, Mistake):
        return Ending("failed", error=error_text(error))
    stopped = cursor.ending
    if stopped and (find(error, Stop) or stopped.exception or stopped.error == THREADS):
        return stopped
    # On WasmKeep the exception would end the event, and the stop would be lost with it (R13).
    cursor.ending = None
    return Ending("crashed", exception=error)


def _undo(cursor: Cursor, recorder: Recorder) -> Ending:
    """The replay has gathered the undos of the finished steps. Run them, last first."""
    cursor.recorder, cursor.ending = recorder, None
    positions = cursor.positions
    begun = {positions[index].undoes: index for index in range(cursor.end, len(positions))}
    problems = []
    try:
        _repeat_interrupted(cursor)
        for undo in reversed(cursor.undos):
            index = begun.get(undo.undoes, len(positions))
            if index == len(positions) or positions[index].is_pending:
                cursor.ended(cursor.move(undo.name, lambda r: r.step(index, undo)))  # noqa: B023
            if positions[index].state != "done":
                problems.append(f"; {failure_text(positions[index], undo.item)}")
    except Stop:
        pass
    return cursor.finish(Ending("undone", error=truncate_utf8("".join(problems))))


def _repeat_interrupted(cursor: Cursor) -> None:
    """An undo needs its step's result, and without the crash that step would have given it."""
    for index in _still_interrupted(cursor):
        step = cursor.interrupted[index]
        position = cursor.move(step.name, lambda r: r.step(index, step))  # noqa: B023
        if position is None or was_interrupted(position):
            cursor.ended(position)
    if cursor.interrupted:
        cursor.stop(Ending("paused"))  # The next run's replay gathers their undos.


def _still_interrupted(cursor: Cursor) -> list[int]:
    return [index for index in cursor.interrupted if was_interrupted(cursor.positions[index])]
