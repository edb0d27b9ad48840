"""Which fields of some JSON a type reads. A field is named by its path, as in ``lines[].sku``."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from wkflow._core.codec.compare import difference

_NONSENSE = {"\0": ["\0"]}


def split_fields(
    data: Any, rewritten: Any, value: Any, read: Callable[[Any], Any]
) -> tuple[list[str], list[str]]:
    """The fields that were read into ``value``, and those that were not.

    A field that is there when the value is ``rewritten`` was read. So was one that only an alias
    or a validator knows, which shows when nonsense in its place changes the outcome.
    """
    kept = {path for path, _, _ in _fields(rewritten)}
    if data == rewritten:
        return sorted(kept), []
    is_read: dict[str, bool] = {}
    for path, holder, key in _fields(data, lambda path: path in kept):
        if path in kept:
            is_read[path] = True
        elif path not in is_read:
            original, holder[key] = holder[key], _NONSENSE
            try:
                is_read[path] = difference(value, read(data), None) is not None
            except ValueError:
                is_read[path] = True
            holder[key] = original
    return [p for p in is_read if is_read[p]], [p for p in is_read if not is_read[p]]


def _fields(
    data: Any, enters: Callable[[str], bool] = bool, path: str = ""
) -> Iterator[tuple[str, dict[str, Any], str]]:
    if isinstance(data, list):
        for item in data:
            yield from _fields(item, enters, f"{path}[]")
    elif isinstance(data, dict):
        for key in data:
            inner = f"{path}.{key}" if path else str(key)
            yield inner, data, key
            if enters(inner):
                yield from _fields(data[key], enters, inner)
