"""Noticing that a loop makes its steps in another order than it did in an earlier process.

The order of a set of strings depends on the process's hash seed, and the steps of a loop often
share one name. So where the seed can change, each step records digests of the values that its
function was given, and of the variables of the loops around it. A value that has moved from one
step to another of the same name gives the loop away, before that value gets a second step. A value
that has only changed is an edit of the code, unless an undo is about to be run with it.
"""

from __future__ import annotations

import contextlib
import dis
import numbers
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from types import CodeType, FunctionType, MethodType

from wkflow_runner._engine.records import Position
from wkflow_runner._engine.unwinding import workflows_frames

_NOT_MEMBERS = (numbers.Number, frozenset, type(None))
_ASSIGNS = ("STORE_", "UNPACK_", "EXTENDED_ARG")
_LISTS = (list, tuple)
_DEPTH = 4
_MOST_READ = 1_000
_MOST_KEPT = 32


def digests_of(function: object, given: object) -> str:
    """The process's seed, and then the digests, with spaces between them."""
    values = [("", given)] if given is not None else _own_values(function, with_targets=True)
    return " ".join([_seed(), *_digests(values)])


def _digests(values: Iterable[tuple[str, object]]) -> dict[str, None]:
    digests: list[str] = []
    for name, value in values:
        with contextlib.suppress(Exception):  # A repr or an attribute is the user's code.
            members = islice(_members_in(value, _DEPTH), _MOST_READ)
            found = {zlib.crc32(f"{name}={one!r}".encode()) for one in members}
            # The lowest, so that a member is among them in whichever batch it lands.
            digests += [f"{one:x}" for one in sorted(found)[:_MOST_KEPT]]
    return dict.fromkeys(digests)


def has_another_seed(positions: Sequence[Position]) -> bool:
    own = _seed()
    return any(not p.captured.startswith(own) for p in positions if p.captured)


class OrderCheck:
    """Of one pass over a record."""

    def __init__(self) -> None:
        self._gone: set[tuple[str, str]] = set()
        self._new: set[tuple[str, str]] = set()

    def has_moved(self, name: str, digests: str, recorded: Position | None, undo: object) -> bool:
        """``undo`` is the step's, if it is about to run."""
        if recorded is not None and (recorded.captured is None or recorded.name != name):
            return False
        was = {(name, one) for one in ((recorded and recorded.captured) or "").split()[1:]}
        now = {(name, one) for one in digests.split()[1:]}
        if undo is not None and was - now:
            of_the_undo = _digests(_own_values(undo, with_targets=False))
            if any((name, one) in now - was for one in of_the_undo):
                return True
        self._gone |= was - now
        self._new |= now - was
        return not (self._gone.isdisjoint(now - was) and self._new.isdisjoint(was - now))


def _seed() -> str:
    return f"{hash('wkflow') & 0xFFFFFF:06x}"


def _own_values(function: object, *, with_targets: bool) -> Iterator[tuple[str, object]]:
    """A container counts only if a loop has set it. Any other may be state that steps change."""
    given = dict(_variables(function))
    yield from ((name, value) for name, value in given.items() if _could_be_a_member(value))
    for name, value, is_target in _of_loops():
        if (is_target and with_targets) or any(value is one for one in given.values()):
            if type(value) is int:  # It may be an index.
                lists = (one for one in given.values() if isinstance(one, _LISTS))
                value = [one[value : value + 1] for one in lists]
            yield name, value


def _could_be_a_member(value: object) -> bool:
    is_hashed_by_value = type(value).__hash__ not in (None, object.__hash__)
    return is_hashed_by_value and not (callable(value) or isinstance(value, _NOT_MEMBERS))


def _members_in(value: object, depth: int) -> Iterator[object]:
    inside: Iterable[object] = ()
    if isinstance(value, dict):
        inside = chain.from_iterable(value.items())
    elif isinstance(value, _LISTS):
        inside = value
    elif _could_be_a_member(value):
        yield value[:_MOST_READ] if isinstance(value, str | bytes) else value
    elif not callable(value):
        inside = getattr(value, "__dict__", {}).values() or _slots_of(value)
    for one in islice(inside, _MOST_READ if depth else 0):
        yield from _members_in(one, depth - 1)


def _slots_of(value: object) -> Iterator[object]:
    return (getattr(value, name, None) for name in getattr(type(value), "__slots__", ()))


def _of_loops() -> Iterator[tuple[str, object, bool]]:
    for frame in workflows_frames():
        if frame.f_globals.get("__package__") != __package__:
            for name, body, is_target in _loop_variables(frame.f_code):
                if frame.f_lasti in body:
                    yield name, frame.f_locals.get(name), is_target


@lru_cache(maxsize=1024)
def _loop_variables(code: CodeType) -> list[tuple[str, range, bool]]:
    """Each name that a loop sets, the offsets of that loop, and whether its ``for`` sets it."""
    instructions = list(dis.get_instructions(code))
    jumps = (one for one in instructions if one.opcode in dis.hasjrel + dis.hasjabs)
    loops = [range(one.argval, one.offset) for one in jumps if one.argval < one.offset]
    found, for_loop = [], None
    for one in instructions:
        if not one.opname.startswith(_ASSIGNS):
            for_loop = range(one.offset, one.argval) if one.opname == "FOR_ITER" else None
        elif one.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            body = for_loop or max((x for x in loops if one.offset in x), key=len, default=None)
            names = one.argval if isinstance(one.argval, tuple) else [one.argval]
            found += [(name, body, for_loop is not None) for name in names if body]
    return found


def _variables(function: object) -> Iterator[tuple[str, object]]:
    if isinstance(function, partial):
        yield from ((str(number), value) for number, value in enumerate(function.args))
        yield from function.keywords.items()
        yield from _variables(function.func)
    elif isinstance(function, MethodType):
        yield "self", function.__self__
    elif isinstance(function, FunctionType):
        defaults = function.__defaults__ or ()
        yield from ((f"default {number}", value) for number, value in enumerate(defaults))
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                yield name, cell.cell_contents
