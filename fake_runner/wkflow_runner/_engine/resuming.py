"""What an operator's ``resume`` does to a record."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wkflow_runner._engine.records import Crash, Position, Standing
from wkflow_runner._engine.values import quoted


class Resumption(NamedTuple):
    """The changes to commit."""

    standing: Standing
    positions: dict[int, Position]


class Refusal(NamedTuple):
    reason: str
    """It goes on from the instance's address."""
    fork_at: int | None = None
    """Where a fork would go on from, if one would help."""


def needs_positions(standing: Standing) -> bool:
    return standing.state == "failed" or " has run, but its result " in (standing.error or "")


def plan_resume(
    standing: Standing,
    positions: Sequence[Position],
    now: int,
    has_event: Callable[[str], bool],
    *,
    has_parent: bool,
) -> Resumption | Refusal:
    """A held instance is tried now. A failed one whose step ran out of attempts gets new attempts.

    Unless `needs_positions`, none need be given.
    """
    if standing.is_held:
        unrecorded = {
            index: position._replace(wake_at=now, unrecorded_by=None)
            for index, position in enumerate(positions)
            if position.unrecorded_by is not None
        }
        return Resumption(standing._replace(due_at=now, crashes=0), unrecorded)

    failed = _failed_steps(standing.error or "", positions)
    undone = [position.undoes for position in positions if position.undoes is not None]
    fork_at = fork_position(positions, standing.error, standing.cause, has_event)
    if not failed:
        return Refusal("did not fail because a step ran out of attempts", fork_at)
    if undone:
        return Refusal(f"has undone step {quoted(positions[undone[-1]].name)}", fork_at)
    after = [p for p in positions[failed[-1] + 1 :] if not _is_beside(p, positions[failed[-1]])]
    if after:
        return Refusal(f"went on to {after[0].kind} {quoted(after[0].name)} as it failed", fork_at)
    if any(_is_cancelled_child(position, has_event) for position in positions):
        return Refusal("has cancelled its children", fork_at)
    if has_parent:
        return Refusal("has told its parent that it failed", fork_at)
    # Those beside it that were still being retried get new attempts too.
    retried = [i for i, p in enumerate(positions) if p.state == "waiting" and p.attempts]
    renewed = {index: _renewed(positions[index], now) for index in (*failed, *retried)}
    return Resumption(Standing("running", now), renewed)


def fork_position(
    positions: Sequence[Position],
    error: str | None,
    cause: Crash | None,
    has_event: Callable[[str], bool],
) -> int:
    """Where a fork should begin: at the first position that was taken back, or did not succeed."""
    errors = f"{error}\n{cause and cause.error}"
    firsts = [position.undoes for position in positions if position.undoes is not None]
    firsts += _failed_steps(errors, positions)
    for index, position in enumerate(positions):
        is_the_cause = position.error and position.state != "done" and position.error in errors
        if child := position.child:
            is_the_cause = is_the_cause or f"child {child.class_name}/{child.id} " in errors
        was_cut_short = position.is_pending or _is_cancelled_child(position, has_event)
        if is_the_cause or was_cut_short or position.is_clean_up:
            return min([index, *firsts])
    return min(firsts, default=len(positions))


def _is_cancelled_child(position: Position, has_event: Callable[[str], bool]) -> bool:
    """In the record of an instance that has ended."""
    child = position.child
    if child is None or child.detached or position.state == "fatal":
        return False
    return not has_event(child.event)


def _failed_steps(error: str, positions: Sequence[Position]) -> list[int]:
    """The step that the error tells of, with those that ran out of attempts beside it."""
    failed = [i for i, p in enumerate(positions) if p.state == "failed" and p.kind != "undo"]
    for index in reversed(failed):
        step = positions[index]
        if f"{quoted(step.name)} failed after {step.attempts} attempt" in error:
            first = end = index
            while first and _is_beside(positions[first - 1], step):
                first -= 1
            while end < len(positions) and _is_beside(positions[end], step):
                end += 1
            return [i for i in failed if first <= i < end]
    return []


def _is_beside(one: Position, other: Position) -> bool:
    if other.kind == "item":
        return one.kind == "item" and one.name == other.name
    return one is other or (one.gathered_at is not None and one.gathered_at == other.gathered_at)


def _renewed(position: Position, now: int) -> Position:
    return position._replace(
        state="waiting", ended_at=None, wake_at=now, attempts_before=position.attempts
    )
