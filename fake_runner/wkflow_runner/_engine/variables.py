"""Reading the variables of a step's function, and those of the workflow around its call."""

from __future__ import annotations

import contextlib
import dis
from collections.abc import Iterator
from functools import lru_cache, partial
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any, NamedTuple, TypeAlias

from wkflow_runner._engine.unwinding import workflows_frames

Variables: TypeAlias = dict[str, object]

_JUMPS = dis.hasjrel + dis.hasjabs
_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")


class FunctionVariables:
    """What a function holds, together with the functions that it calls by name."""

    def __init__(self, function: object) -> None:
        self.arguments: Variables = {}
        """What is bound to it, by ``partial`` or as a default."""
        while isinstance(function, partial):
            self.arguments |= {f"argument {n}": one for n, one in enumerate(function.args)}
            self.arguments |= function.keywords
            function = function.func
        self.all: Variables = {"self": function.__self__} if type(function) is MethodType else {}
        self.cut_up: list[object] = []
        """What it takes a part of without sorting it, as in ``members[i:j]``."""
        self.sorts = False
        if isinstance(function, FunctionType):
            defaults = enumerate(function.__defaults__ or ())
            self.arguments |= {f"default {n}": one for n, one in defaults}
            closure = self._read(function, function.__globals__)
            in_its_module = map(function.__globals__.get, function.__code__.co_names)
            for one in (*closure.values(), *in_its_module):
                if isinstance(one, FunctionType):
                    self._read(one, {})  # Its globals are likely to be state, such as a pool.
        self.all |= self.arguments

    def has(self, value: object) -> bool:
        return any(value is one for one in self.all.values())

    def _read(self, function: FunctionType, module: Variables) -> Variables:
        """Gives the variables that it closes over."""
        code, closure = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                closure[name] = cell.cell_contents
        self.all = closure | self.all
        self.sorts |= "sorted" in code.co_names
        names = _subscripted(code)
        unordered: Any = (set, frozenset, dict) if "list" in names else (set, frozenset)
        for name in names:
            value: Any = closure.get(name, module.get(name))
            self.cut_up.append(list(value) if isinstance(value, unordered) else value)
        return closure


def loop_variables(function: FunctionVariables) -> Variables:
    """Of the loops around this call: what a ``for`` sets, and what else the function has."""
    found: Variables = {}
    for frame in _users_frames():
        for name, loop, is_set_by_for in _assignments_in_loops(frame.f_code):
            if frame.f_lasti in loop:
                value = frame.f_locals.get(name)
                if is_set_by_for or function.has(value):
                    found.setdefault(name, value)
    return found


def workflows_values() -> Iterator[object]:
    """Its local variables, and the sets among the constants and globals that it names."""
    for frame in _users_frames():
        yield from list(frame.f_locals.values())
        named = (*frame.f_code.co_consts, *map(frame.f_globals.get, frame.f_code.co_names))
        yield from (one for one in named if isinstance(one, set | frozenset))


def names_a_set() -> bool:
    """Whether the workflow has one in a variable, or calls ``set``."""
    calls_set = any("set" in frame.f_code.co_names for frame in _users_frames())
    return calls_set or any(isinstance(one, set | frozenset) for one in workflows_values())


def _users_frames() -> Iterator[FrameType]:
    return (one for one in workflows_frames() if one.f_globals.get("__package__") != __package__)


@lru_cache(maxsize=1024)
def _subscripted(code: CodeType) -> set[str]:
    """The names in each ``a[b]``, unless ``b`` is one fixed key or place, or it is ``sorted``."""
    if "islice" in code.co_names and "sorted" not in code.co_names:
        return set(code.co_freevars)
    instructions, found = list(dis.get_instructions(code)), set()
    for end, last in enumerate(instructions):
        key = instructions[end - 1]
        is_fixed = key.opname in _CONSTANTS and not isinstance(key.argval, slice)
        is_subscript = last.opname == "BINARY_SUBSCR" or last.argrepr == "[]"
        if last.opname != "BINARY_SLICE" and (is_fixed or not is_subscript):
            continue
        # Going back, the expression begins where its instructions have pushed one value in all.
        pushed, names = 0, set()
        for one in reversed(instructions[: end + 1]):
            pushed += dis.stack_effect(one.opcode, one.arg)
            if one.opname in ("LOAD_DEREF", "LOAD_GLOBAL"):
                names.add(one.argval)
            if pushed > 0:
                break
        found |= set() if "sorted" in names else names
    return found


class _Assignment(NamedTuple):
    name: str
    loop: range
    """The offsets of the loop's instructions."""
    is_set_by_for: bool


@lru_cache(maxsize=1024)
def _assignments_in_loops(code: CodeType) -> list[_Assignment]:
    instructions = list(dis.get_instructions(code))
    jumps_back = (one for one in instructions if one.opcode in _JUMPS and one.argval < one.offset)
    loops = sorted((range(one.argval, one.offset) for one in jumps_back), key=len, reverse=True)
    found = []
    for_loop = None  # It is set from a FOR_ITER until that has stored its variables.
    for one in instructions:
        if one.opname == "FOR_ITER":
            for_loop = range(one.offset, one.argval)
        elif one.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            if loop := for_loop or next((loop for loop in loops if one.offset in loop), None):
                # From Python 3.13 on, one instruction may name two variables.
                names = one.argval if isinstance(one.argval, tuple) else [one.argval]
                found += [_Assignment(name, loop, for_loop is not None) for name in names]
        elif not one.opname.startswith(("UNPACK_", "EXTENDED_ARG")):
            for_loop = None
    return found
