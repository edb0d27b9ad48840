"""Whether a value came back as it went in."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, time
from typing import Any

from wkflow._core.codec import kinds

_MISSING = object()


def difference(given: Any, back: Any, kind: Any, path: str = "") -> str | None:
    """The first change, in words, between a value and what was read back as ``kind``.

    Equal is not enough: an enum equals its text, and a time in a zone equals its offset. A value
    may change its class only to one that ``kind`` asks for, and a tuple may become a list.
    """
    if given is back:
        return None
    is_same_class = type(given) is type(back)
    pairs: Iterable[tuple[str, Any, Any, Any]]
    if is_same_class and isinstance(given, str | int | float) and given == back:
        return None
    if not (is_same_class or _may_become(given, back, kind)):
        return _change(path, f"{type(back).__name__}, not {type(given).__name__}")
    if isinstance(back, dict | set | frozenset):
        keys = {key: key for key in back}
        for key in given:
            if difference(key, keys.get(key, _MISSING), kind):
                what = "key" if isinstance(back, dict) else "member"
                return _change(path, f"with its {what} {key!r:.100} changed", as_="")
        items = given.items() if isinstance(back, dict) else ()
        pairs = ((f"{path}[{key!r:.100}]", item, back[key], kind) for key, item in items)  # type: ignore[index]
    elif isinstance(back, list | tuple):
        both = enumerate(zip(given, back, strict=False))
        pairs = ((f"{path}[{index}]", one, other, kind) for index, (one, other) in both)
    elif kinds.has_fields(type(back)) or kinds.is_model(type(back)):
        types, fields = kinds.field_types(type(back)), _fields(back)
        pairs = (
            (f"{path}.{name}", field, fields.get(name, _MISSING), types.get(name))
            for name, field in _fields(given).items()
        )
    elif isinstance(back, datetime | time):
        is_same = (given.isoformat(), zone_of(given)) == (back.isoformat(), zone_of(back))
        return None if is_same else _change(path, "without its zone; use zoneinfo", as_="")
    elif given == back or (given != given and back != back):  # NaN
        return None
    else:
        return _change(path, "another value")  # It is not shown, since it may be a secret.
    if isinstance(back, dict | set | frozenset | list | tuple) and len(given) != len(back):
        return _change(path, f"{len(back)} of its {len(given)} items")
    for inner_path, one, other, inner_kind in pairs:
        if found := difference(one, other, inner_kind, inner_path):
            return found
    return None


def zone_of(moment: datetime | time) -> object:
    """The name of its zone, or else the zone itself. ``None`` if the offset never changes."""
    zone = moment.tzinfo
    if zone is None or zone.utcoffset(None) is not None:
        return None
    return getattr(zone, "key", None) or getattr(zone, "zone", zone)  # zoneinfo's, and pytz's.


def _change(path: str, outcome: str, as_: str = "as ") -> str:
    what = "it" if not path else f"its {path[1:]}" if path[0] == "." else f"its item {path}"
    return f"{what} would come back {as_}{outcome}"


def _may_become(given: Any, back: Any, kind: Any) -> bool:
    if isinstance(given, tuple) and isinstance(back, list):
        return True
    if type(given) is int and not isinstance(back, int):
        return bool(given == back)  # Such as the default of ``price: float = 0``.
    asked = [dict if typing.is_typeddict(one) else kinds.base_of(one) for one in kinds.parts(kind)]
    classes = tuple(one for one in asked if isinstance(one, type) and one is not Any)
    if type(given) in classes or not isinstance(back, classes):
        return False
    if isinstance(back, dict | list | tuple | set | frozenset):
        return isinstance(given, Mapping if isinstance(back, dict) else Collection)
    return Any not in asked and bool(given == back)


def _fields(value: Any) -> dict[str, Any]:
    kind = type(value)
    if kinds.is_model(kind):
        declared = kind.model_fields if hasattr(kind, "model_fields") else vars(value)
        fields = {name: getattr(value, name, _MISSING) for name in declared}
        for others in ("__pydantic_extra__", "__pydantic_private__"):
            fields |= getattr(value, others, None) or {}
        return fields
    # A field that is neither passed in nor compared, such as a cache, is no part of the value.
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.init or field.compare]
    else:
        names = [field.name for field in kind.__attrs_attrs__ if field.init or field.eq]
    return {name: getattr(value, name, _MISSING) for name in names}
