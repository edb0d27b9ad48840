"""Which of the user's classes can be written as JSON."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping
from enum import Enum

import attrs

_SCALARS = {
    "datetime": ("datetime", "date", "time", "timedelta"),
    "decimal": ("Decimal",),
    "uuid": ("UUID",),
}


def holds_an_object(value: object) -> bool:
    """Whether this is a dataclass or the like, or a container that begins with one."""
    if isinstance(value, str | int | float | bytes | None):
        return False
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        items = value.values() if isinstance(value, Mapping) else value
        return is_class(type(next(iter(items), None)))
    return is_class(type(value))


def is_class(kind: type) -> bool:
    return has_fields(kind) or is_model(kind) or issubclass(kind, Enum) or is_scalar(kind)


def has_fields(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or attrs.has(kind)


def is_scalar(kind: type) -> bool:
    return any(
        issubclass(kind, getattr(sys.modules[module], name))
        for module, names in _SCALARS.items()
        if module in sys.modules
        for name in names
    )


def is_model(kind: object) -> bool:
    """Whether this is a model of pydantic 1 or 2."""
    return isinstance(kind, type) and any(
        base.__name__ == "BaseModel" and base.__module__.startswith("pydantic")
        for base in kind.__mro__
    )
