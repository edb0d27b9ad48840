"""A parent's hold on a child, and waiting for the first of several things."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from itertools import compress, filterfalse
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, overload

import attrs

from wkflow_runner._engine import typed
from wkflow_runner._engine.cursor import Cursor
from wkflow_runner._engine.errors import ChildFailed, Fail, Mistake
from wkflow_runner._engine.recorder import Recorder, Wait
from wkflow_runner._engine.records import ChildLink, Kind, Position
from wkflow_runner._engine.times import END_OF_TIME, later
from wkflow_runner._engine.unwinding import is_cleaning_up
from wkflow_runner._engine.values import checked_name, quoted

if TYPE_CHECKING:
    from typing_extensions import TypeForm

T = TypeVar("T")

ANY_CHILD = "any child"

_event_of, _has_ended = attrgetter("_event"), attrgetter("_state")


class Child:
    """An instance that `Run.child` has started."""

    def __init__(self, cursor: Cursor, link: ChildLink) -> None:
        self._cursor = cursor
        self._link = link
        self._event = link.event
        self._state: str | None = None
        self._output = b""
        self._unread_at: int | None = None
        """The position of its outcome, until that has been read as a type."""

    @property
    def id(self) -> str:
        return self._link.id

    @overload
    def result(self) -> bytes: ...
    @overload
    def result(self, *, returns: TypeForm[T]) -> T: ...
    def result(self, *, returns: object = None) -> Any:
        """Wait for the child to finish, and give its output or raise `ChildFailed`."""
        self._cursor.check_may_go_on()
        typed.check_body_type(returns)
        if self._state is None:
            first_of(self._cursor, "join", self._address, {self._link.event: self}, END_OF_TIME)
        if self._state != "completed":
            error = self._output.decode("utf-8", "replace")
            raise ChildFailed(self.id, self._state or "", error, self._link.class_name)
        index = None
        if returns is not None:
            index, self._unread_at = self._unread_at, None
        what = f"the output of child {self._address}"
        return read_body(self._cursor, index, self._output, returns, what)

    def cancel(self) -> None:
        """Cancel the child unless it has finished. This does not wait for it."""

        def send(recorder: Recorder) -> None:
            recorder.host.cancel_child(self._link)

        self._cursor.check_may_go_on()
        name = self._address
        self._cursor.reach("cancel", name, lambda r, index: r.note(index, "cancel", name, send))

    def __hash__(self) -> int:
        """The number of its position, so that a set of children has one order on every replay."""
        return int(self._link.event.rpartition("-")[2])

    def __repr__(self) -> str:
        return f"<Child {self._address}>"

    @property
    def _address(self) -> str:
        return f"{self._link.class_name}/{self.id}"

    def _take_outcome(self, position: Position) -> None:
        state, _, self._output = position.value.partition(b"\n")
        self._unread_at = self._cursor.next - 1
        self._state = state.decode("utf-8", "replace")


Awaited: TypeAlias = Mapping[str, Child | None]
"""The names of events, each with the child whose outcome it brings, if any."""


@attrs.frozen
class Arrival(Generic[T]):
    """What `Run.wait_any` got: an event, or the end of a child."""

    name: str | None
    """The event's name, or ``None`` for a child."""
    payload: T
    """The event's payload, or the output of a child that completed."""
    child: Child | None


def wait_any(
    cursor: Cursor, sources: list[Any], is_set: bool, timeout_ms: int, returns: object
) -> Arrival[Any] | None:
    # A loop over n children passes n²/2 of them on each replay, so no Python code runs for each.
    is_child, listed, names = Child.__instancecheck__, sources, []
    if set(map(type, sources)) != {Child}:
        listed = list(filter(is_child, sources))
        given = (checked_name(name, "a source") for name in filterfalse(is_child, sources))
        names = sorted(given) if is_set else list(dict.fromkeys(given))
    ended = filter(_has_ended, listed)
    # The order of a set can differ on replay.
    child = min(ended, key=str, default=None) if is_set else next(ended, None)
    if child is None:
        children = dict(zip(map(_event_of, listed), listed, strict=True))
        awaited = {**dict.fromkeys(names), **children} if names else children
        position = first_of(
            cursor,
            "any" if names else "join",
            "\n".join(names or [ANY_CHILD]),
            awaited,
            timeout_ms,
        )
        if position.source is None:
            return None
        child = children.get(position.source)
        if child is None:
            what = f"the payload of event {quoted(position.source)}"
            payload = read_body(cursor, cursor.next - 1, position.value, returns, what)
            return Arrival(position.source, payload, None)
    return Arrival(None, child._output if child._state == "completed" else b"", child)


def as_completed(cursor: Cursor, children: Collection[Child], timeout_ms: int) -> Iterator[Child]:
    left = {child._link.event: child for child in children}
    joins = None
    arrivals: deque[tuple[int, str]] = deque()
    deadline: int | None = None

    def oldest(recorder: Recorder) -> tuple[int, str] | None:
        while arrivals and arrivals[0][1] not in left:
            arrivals.popleft()
        if not arrivals:  # Whatever comes later is younger than these.
            arrivals.extend(recorder.journal.oldest_events(left))
        return arrivals[0] if arrivals else None

    wait = Wait("join", ANY_CHILD, lambda now: deadline or later(now, timeout_ms), oldest)
    while left:
        if cursor.joins != joins:  # Another wait may have taken the outcome of some.
            joins = cursor.joins
            yield from [left.pop(event) for event, child in list(left.items()) if child._state]
            continue
        cursor.check_may_go_on()
        position = _reach(cursor, wait, left)
        if position.source is None:
            raise TimeoutError(f"{len(left)} of {len(children)} children did not finish in time")
        deadline, joins = position.wake_at, cursor.joins
        yield left.pop(position.source)


def first_of(cursor: Cursor, kind: Kind, name: str, awaited: Awaited, timeout_ms: int) -> Position:
    def oldest(recorder: Recorder) -> tuple[int, str] | None:
        events = recorder.journal.oldest_events(awaited)
        return events[0] if events else None

    if cursor.is_ending and kind != "join" and timeout_ms == END_OF_TIME:
        _check_can_arrive(cursor, kind, name, awaited)
    children = list(compress(awaited, awaited.values())) if kind == "any" else ()
    wait = Wait(kind, name, lambda now: later(now, timeout_ms), oldest, children)
    return _reach(cursor, wait, awaited)


def _check_can_arrive(cursor: Cursor, kind: Kind, name: str, awaited: Awaited) -> None:
    """A cancelled instance takes no events, so its clean-up would wait for one for ever."""
    recorded = cursor.peek()
    is_its_own = recorded is not None and (recorded.kind, recorded.name) == (kind, name)
    if any(awaited.values()) or (recorded and is_its_own and not recorded.is_pending):
        return
    if is_cleaning_up():
        cursor.left_out.append(f"its clean-up was cut short at the wait for {quoted(name)}")
        cursor.next += is_its_own
        cursor.cut_short()


def _reach(cursor: Cursor, wait: Wait, awaited: Awaited) -> Position:
    position = cursor.reach(wait.kind, wait.name, lambda r, index: r.wait(index, wait))
    if position.source is not None:
        if position.source not in awaited:
            now = f"{wait.kind} {quoted(wait.name)} without the child that ended it"
            cursor.diverge(cursor.next - 1, now, (wait.kind, wait.name))
        if child := awaited[position.source]:
            child._take_outcome(position)
            cursor.joins += 1
    return position


def read_body(cursor: Cursor, index: int | None, body: bytes, returns: object, what: str) -> Any:
    """``index`` is the position that took the body, or ``None`` if this is not its first use."""
    position = None if index is None else cursor.positions[index]
    if returns is not None and cursor.recorder:
        cursor.recorder.host.reads_types = True
    try:
        value, ignored = typed.read_sent(body, returns, position.ignored if position else None)
    except ValueError as error:
        raise Fail(f"{what} {error}") from None
    except Mistake as error:
        cursor.fault(f"{what} {error}")
    if cursor.recorder and index is not None and position and ignored != position.ignored:
        cursor.recorder.journal.put(index, position._replace(ignored=ignored))
    return value
