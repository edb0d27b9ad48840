"""Which fields of some JSON a type leaves unread. Each is named by a path: ``lines[].sku``."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from wkflow._core.codec.compare import difference

_NONSENSE = {"\0": ["\0"]}
_MOST_TRIALS = 64
"""Each reads the data anew. Fields that are still in doubt after so many count as read."""


def unread_fields(data: Any, rewritten: Any, value: Any, read: Callable[[Any], Any]) -> list[str]:
    """Those that did not go into ``value``, which ``read`` made of the data.

    A field that is there when the value is ``rewritten`` was read. So was one that only an alias
    or a validator knows, which shows when nonsense in its place changes the outcome.
    """
    if data == rewritten:
        return []
    kept = {path for path, _, _ in _fields(rewritten, lambda _: True)}
    places = {
        path: (holder, key, holder[key])
        for path, holder, key in _fields(data, kept.__contains__)
        if path not in kept
    }

    def changes_the_outcome(paths: list[str]) -> bool:
        for holder, key, _ in map(places.__getitem__, paths):
            holder[key] = _NONSENSE
        try:
            return difference(value, read(data), None) is not None
        except ValueError:
            return True
        finally:
            for holder, key, original in map(places.__getitem__, paths):
                holder[key] = original

    doubtful = sorted(places)
    # With a default such as a new id, every outcome differs, and only the names can tell.
    if not doubtful or not changes_the_outcome(doubtful) or changes_the_outcome([]):
        return doubtful
    unread, groups = [], [doubtful]
    for group in (one for one, _ in zip(groups, range(_MOST_TRIALS), strict=False)):
        if not changes_the_outcome(group):
            unread += group
        elif half := len(group) // 2:
            groups += [group[:half], group[half:]]
    return sorted(unread)


def _fields(
    data: Any, enters: Callable[[str], bool], path: str = ""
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
