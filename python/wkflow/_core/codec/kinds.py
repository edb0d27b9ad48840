"""Questions about a type. A *kind* is what an annotation can say, such as ``list[int]``."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from collections.abc import Iterator
from typing import Any


def has_fields(kind: object) -> bool:
    """Whether this is a dataclass or an attrs class."""
    return dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__")


def is_model(kind: object) -> bool:
    """Whether this is a model of pydantic 1 or 2."""
    return isinstance(kind, type) and any(
        base.__name__ == "BaseModel" and base.__module__.startswith("pydantic")
        for base in kind.__mro__
    )


def is_named_tuple(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def name_of(kind: Any) -> str:
    return kind.__name__ if isinstance(kind, type) and not typing.get_args(kind) else str(kind)


def base_of(kind: Any) -> Any:
    return typing.get_origin(kind) or kind


def stands_for(kind: Any) -> Any:
    """What a ``NewType``, a ``type`` statement or ``Annotated`` is another name for, if any."""
    if base_of(kind) in (typing.Annotated, typing.Final):
        return typing.get_args(kind)[0]
    if type(kind).__name__ == "TypeAliasType":
        return kind.__value__
    return getattr(kind, "__supertype__", None)


def members(kind: Any) -> list[Any]:
    """What a value of this type can be: each member of a union, or else the type itself."""
    if (meant := stands_for(kind)) is not None:
        return members(meant)
    if base_of(kind) in (typing.Union, types.UnionType):
        return [member for one in typing.get_args(kind) for member in members(one)]
    return [kind]


def parts(kind: Any, outer: tuple[Any, ...] = ()) -> Iterator[Any]:
    """The type and all inside it, apart from the fields of dataclasses and models."""
    if kind in outer:
        return
    yield kind
    inner = typing.get_args(kind)
    if (meant := stands_for(kind)) is not None:
        inner = (meant,)
    elif typing.is_typeddict(kind) or is_named_tuple(kind):
        inner = tuple(field_types(kind).values())
    for one in inner:
        yield from parts(one, (*outer, kind))


def field_types(kind: Any) -> dict[str, Any]:
    return _field_types(kind)


@functools.lru_cache(maxsize=1_024)
def _field_types(kind: Any) -> dict[str, Any]:
    if is_model(kind) and hasattr(kind, "model_fields"):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return typing.get_type_hints(kind)


def reason(error: BaseException) -> str:
    """The text of an exception from the user's code, whose ``__str__`` may itself raise."""
    try:
        return str(error) or type(error).__name__
    except Exception:
        return type(error).__name__
