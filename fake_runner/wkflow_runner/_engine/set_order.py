"""Noticing that a loop makes its steps in another order than it did in an earlier process.

The order of a set of strings depends on the process's hash seed, and the steps of a loop often
share one name. So where the seed can change, each step records a digest of each value that its
function was given, and of the variables of the loops around it. A value that has moved from one
step to another of the same name gives the loop away, before that value gets a second step. A value
that has only changed is an edit of the code.
"""

from __future__ import annotations

import contextlib
import dis
import numbers
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from types import CodeType, FunctionType, MethodType

from wkflow_runner._engine.records import Position
from wkflow_runner._engine.unwinding import workflows_frames

_NOT_MEMBERS = (numbers.Number, frozenset, type(None))
_ASSIGNS = ("STORE_", "UNPACK_", "EXTENDED_ARG")


def digests_of(function: object, given: object) -> str:
    """The process's seed, and then the digests, with spaces between them."""
    values = [("", given)] if given is not None else _captured(function)
    digests = [_seed()]
    for name, value in values:
        with contextlib.suppress(Exception):  # The repr is the user's code.
            digests.append(f"{zlib.crc32(f'{name}={value!r}'.encode()):x}")
    return " ".join(digests)


def has_another_seed(positions: Sequence[Position]) -> bool:
    own = _seed()
    return any(not p.captured.startswith(own) for p in positions if p.captured)


class OrderCheck:
    """Of one pass over a record."""

    def __init__(self) -> None:
        self._gone: set[tuple[str, str]] = set()
        self._new: set[tuple[str, str]] = set()

    def has_moved(self, name: str, digests: str, recorded: Position | None) -> bool:
        if recorded is not None and (recorded.captured is None or recorded.name != name):
            return False
        was = {(name, one) for one in ((recorded and recorded.captured) or "").split()[1:]}
        now = {(name, one) for one in digests.split()[1:]}
        self._gone |= was - now
        self._new |= now - was
        return not (self._gone.isdisjoint(now - was) and self._new.isdisjoint(was - now))


def _seed() -> str:
    return f"{hash('wkflow') & 0xFFFFFF:06x}"


def _captured(function: object) -> Iterator[tuple[str, object]]:
    """Only what could be a member of a set. Anything else may be state that the steps change."""
    for name, value in dict((*_of_loops(), *_variables(function))).items():
        is_hashed_by_value = type(value).__hash__ not in (None, object.__hash__)
        if is_hashed_by_value and not (callable(value) or isinstance(value, _NOT_MEMBERS)):
            yield name, value[:1_000] if isinstance(value, str | bytes | tuple) else value


def _of_loops() -> Iterator[tuple[str, object]]:
    for frame in workflows_frames():
        for name, body in _loop_variables(frame.f_code):
            if frame.f_lasti in body and frame.f_globals.get("__package__") != __package__:
                yield name, frame.f_locals.get(name)


@lru_cache(maxsize=1024)
def _loop_variables(code: CodeType) -> list[tuple[str, range]]:
    """The names that the ``for`` loops set, each with the offsets of its loop."""
    instructions = list(dis.get_instructions(code))
    return [
        (name, range(at.offset, at.argval))
        for number, at in enumerate(instructions, 1)
        if at.opname == "FOR_ITER"
        for one in takewhile(lambda one: one.opname.startswith(_ASSIGNS), instructions[number:])
        if one.opname.startswith("STORE_")
        for name in (one.argval if isinstance(one.argval, tuple) else [one.argval])
    ]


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
