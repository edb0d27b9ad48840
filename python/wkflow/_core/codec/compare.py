"""Whether a value came back as it went in."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, time
from typing import Any

from wkflow._core.codec import kinds

_MISSING = object()
_PLAIN = frozenset((str, int, float))
_CONTAINERS = (dict, list, tuple, set, frozenset)


def difference(given: Any, back: Any, kind: Any) -> str | None:
    """The first change, in words, between a value and what was read back as ``kind``.

    Equal is not enough: an enum equals its text, and a time in a zone equals its offset. A value
    may change its class only to one that ``kind`` asks for, and a tuple may become a list.
    """
    if (change := _change(given, back, kind)) is None:
        return None
    path, outcome = change
    what = "it" if not path else f"its {path[1:]}" if path[0] == "." else f"its item {path}"
    return f"{what} would come back {outcome}"


def _change(given: Any, back: Any, kind: Any) -> tuple[str, str] | None:
    """Where it is, and how it comes back."""
    its_class: Any = type(back)
    if type(given) is not its_class:
        if not _may_become(given, back, kind):
            return "", f"as {its_class.__name__}, not {type(given).__name__}"
    elif given is back or (its_class in _PLAIN and given == back):
        return None
    if isinstance(back, _CONTAINERS):
        return _change_inside(given, back, kind)
    if (fields := _fields(its_class)) is not None:
        for name, field_kind in fields:
            one, other = getattr(given, name, _MISSING), getattr(back, name, _MISSING)
            if change := _change(one, other, field_kind):
                return f".{name}{change[0]}", change[1]
        return None
    if its_class in (datetime, time):
        is_same = (given.isoformat(), zone_of(given)) == (back.isoformat(), zone_of(back))
        return None if is_same else ("", "without its zone; use a datetime with zoneinfo")
    if given == back or (given != given and back != back):  # NaN
        return None
    return "", "as another value"  # It is not shown, since it may be a secret.


def _change_inside(given: Any, back: Any, kind: Any) -> tuple[str, str] | None:
    pairs: Iterable[tuple[Any, tuple[Any, Any]]] = ()
    if isinstance(back, list | tuple):
        pairs = enumerate(zip(given, back, strict=False))
    else:
        keys = {key: key for key in back}
        for key in given:
            if _change(key, keys.get(key, _MISSING), kind):
                what = "key" if isinstance(back, dict) else "member"
                return "", f"with its {what} {key!r:.100} changed"
        if isinstance(back, dict):
            pairs = ((key, (item, back[key])) for key, item in given.items())
    if len(given) != len(back):
        return "", f"as {len(back)} of its {len(given)} items"
    for key, (one, other) in pairs:
        if change := _change(one, other, kind):
            return f"[{key!r:.100}]{change[0]}", change[1]
    return None


def zone_of(moment: datetime | time) -> object:
    """The name of its zone, or else the zone itself. ``None`` if the offset never changes."""
    zone = moment.tzinfo
    if zone is None or zone.utcoffset(None) is not None:
        return None
    return getattr(zone, "key", None) or getattr(zone, "zone", zone)  # zoneinfo's, and pytz's.


def _may_become(given: Any, back: Any, kind: Any) -> bool:
    if isinstance(given, tuple) and isinstance(back, list):
        return True
    if type(given) is int and not isinstance(back, int):
        return bool(given == back)  # Such as the default of ``price: float = 0``.
    asked = [dict if typing.is_typeddict(one) else kinds.base_of(one) for one in kinds.parts(kind)]
    classes = tuple(one for one in asked if isinstance(one, type) and one is not Any)
    if type(given) in classes or not isinstance(back, classes):
        return False
    if isinstance(back, _CONTAINERS):
        return isinstance(given, Mapping if isinstance(back, dict) else Collection)
    return Any not in asked and bool(given == back)


@functools.lru_cache(maxsize=1_024)
def _fields(kind: Any) -> list[tuple[str, Any]] | None:
    """The name and type of each. One that is neither passed in nor compared is only a cache."""
    if kinds.is_model(kind):
        declared = kind.model_fields if hasattr(kind, "model_fields") else kind.__fields__
        names = [*declared, "__pydantic_extra__", "__pydantic_private__"]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.init or field.compare]
    elif kinds.has_fields(kind):
        names = [field.name for field in kind.__attrs_attrs__ if field.init or field.eq]
    else:
        return None
    return [(name, kinds.field_types(kind).get(name)) for name in names]
