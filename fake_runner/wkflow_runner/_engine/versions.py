"""Telling whether a step's code has changed."""

from __future__ import annotations

import inspect
import sys
import types
import typing
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

_MOST_OBJECTS = 100


def version_of(function: object, returns: object) -> str:
    """A digest of the function, its result's type, and the functions and classes that they name.

    It is the same in every process that runs the same code.
    """
    digest, found, ids = 0, [function, returns], {id(function), id(returns)}
    for one in islice(found, _MOST_OBJECTS):  # It grows, with what is nearest first.
        for part in _parts(one):
            if isinstance(part, str):
                digest = zlib.crc32(part.encode("utf-8", "replace"), digest)
            elif id(part) not in ids:
                ids.add(id(part))
                found.append(part)
    return f"{digest:08x}"


def _parts(one: object) -> Iterator[object]:
    if isinstance(one, types.CodeType):
        yield repr((one.co_code, one.co_names))
        for constant in one.co_consts:
            if not isinstance(constant, frozenset):  # Its order differs between processes.
                yield constant if isinstance(constant, types.CodeType) else repr(constant)
    elif isinstance(one, partial):
        yield one.func
    elif isinstance(one, types.MethodType):
        yield one.__func__
    elif arguments := typing.get_args(one):
        yield from (typing.get_origin(one), *arguments)
    elif isinstance(one, type) and not _is_users(one):
        yield one.__qualname__
    elif isinstance(one, type):
        yield from (one.__qualname__, *filter(inspect.isfunction, vars(one).values()))
        for name, kind in getattr(one, "__annotations__", {}).items():
            yield from (name, kind)
    elif isinstance(one, types.FunctionType) and _is_users(one):
        yield one.__code__
        named = [one.__globals__.get(name) for name in one.__code__.co_names]
        for cell in one.__closure__ or ():
            with suppress(ValueError):  # Its variable has no value yet.
                named.append(cell.cell_contents)
        for value in named:  # Code counts, and data does not.
            if isinstance(value, types.ModuleType):
                yield from filter(callable, map(vars(value).get, one.__code__.co_names))
            elif callable(value) or _is_users(type(value)):
                yield value
    elif one is not None and not isinstance(one, types.FunctionType):
        yield type(one)


def _is_users(code: object) -> bool:
    package = str(getattr(code, "__module__", "")).partition(".")[0]
    return package not in sys.stdlib_module_names and package not in ("wkflow", "wkflow_runner")
