"""Digests of whatever, inside a value, could have come from a set.

Attributes and texts are the user's code, so whatever they raise only leaves a digest out.
"""

from __future__ import annotations

import contextlib
import numbers
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

_WORD = re.compile(r"[\w@.+-]+")

# These bound the time and the space that one step takes.
_DEPTH = 4
_MOST_READ = 1_000
_MOST_KEPT = 32


def some_digests(name: str, value: object) -> list[str]:
    """The lowest, so that a member is among them in whichever batch it lands."""
    if type(value) is int:  # Most loops only count.
        return []
    with contextlib.suppress(Exception):
        members = islice(_members(value, _DEPTH, _MOST_READ), _MOST_READ)
        return sorted({digest(name, one) for one in members})[:_MOST_KEPT]
    return []


def all_digests(name: str, collection: object) -> set[str]:
    """Text counts as a collection, since it may be JSON, or be split into words."""
    if isinstance(collection, bytes):
        collection = collection.decode("utf-8", "replace")
    if isinstance(collection, str):
        collection = _WORD.findall(collection) + collection.split('"')
    with contextlib.suppress(Exception):
        return {digest(name, one) for one in _members(collection, _DEPTH + 1, None)}
    return set()


def digest(name: str, member: object) -> str:
    text = f"{name}={member[:_MOST_READ] if isinstance(member, str | bytes) else member!s}"
    return f"{zlib.crc32(text.encode('utf-8', 'replace')):x}"


def could_be_a_member(value: object) -> bool:
    """Of a set whose order depends on the hash seed, which that of numbers does not."""
    if value is None or callable(value) or isinstance(value, numbers.Number):
        return False
    return type(value).__hash__ not in (None, object.__hash__)


def parts_of(value: object) -> Iterable[object]:
    """The items of a container, or the fields of an object of the user's."""
    if isinstance(value, dict):
        return chain.from_iterable(value.items())
    if isinstance(value, list | tuple | set | frozenset | deque):
        return value
    if callable(value) or type(value).__module__.startswith("wkflow_runner._"):
        return ()
    slots = (getattr(value, name, None) for name in getattr(type(value), "__slots__", ()))
    return getattr(value, "__dict__", {}).values() or slots


def _members(value: object, depth: int, most_parts: int | None) -> Iterator[object]:
    if could_be_a_member(value) and not isinstance(value, tuple | frozenset):
        yield value
    elif depth:
        for part in islice(parts_of(value), most_parts):
            yield from _members(part, depth - 1, most_parts)
