"""Values to and from JSON. A value comes back as it went in, or is refused with `ValueError`.

No list of types decides that: each value is read back as it is written, and compared. A program
that uses only plain JSON never loads `converter`, and with it cattrs.
"""

from __future__ import annotations

import contextlib
import json
import marshal
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from enum import Enum, EnumMeta
from typing import Any

from wkflow._core.codec import kinds
from wkflow._core.codec.compare import difference

_dumps = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
_loads = json.JSONDecoder().raw_decode
_LIKE_TEXT = (int, float, bool)


def check_type(kind: object) -> None:
    """Raise `TypeError` if JSON has no form for the values of this type."""
    if kind is not None and kind is not bytes:
        from wkflow._core.codec import converter

        converter.check(kind)


def check_body_type(kind: object) -> None:
    """As `check_type`, for an input, a payload or an output: its sender does not know the type."""
    if kind is None or kind is str:
        return
    check_type(kind)
    members = kinds.members(kind)
    change = _confusable(kind)
    if str in members and bytes not in members and any(one in members for one in _LIKE_TEXT):
        change = 'text is sent as it is, so "1" or "true" would not come back as text'
    if change:
        raise TypeError(f"{kinds.name_of(kind)} is ambiguous: {change}")


def to_json(value: object, kind: Any = None) -> str:
    """JSON that gives this value when it is read as ``kind``, or with none, as plain JSON."""
    if kind is None:
        text = _text(value)
        if type(value) is str and value.isascii():
            return text
        back = _loads(text)[0]
        if _is_builtin(value) and back == value:
            return text
    else:
        from wkflow._core.codec import converter

        if isinstance(value, Iterator):
            value = list(value)
        text = _text(converter.plain(value, kind))
        back = _read_back(text, kind)
    _check_same(value, back, kind)
    return text


def from_json(text: bytes | str, kind: Any, unread: list[str] | None = None) -> Any:
    """The text of the `ValueError` goes on from the data's name, such as "the input".

    The fields of the JSON that do not go into the value are added to ``unread``.
    """
    from wkflow._core.codec import converter

    value, fields = converter.read(text, kind, find_unread=unread is not None)
    if unread is not None:
        unread += fields
    return value


def _confusable(kind: Any) -> str | None:
    """Tells of a union, outside any class, in whose JSON one member can pass for another."""
    for members in map(kinds.members, kinds.parts(kind)):
        for one in members:
            forms: set[type] = {int} if one is timedelta else set()
            if isinstance(one, type) and issubclass(one, Enum):
                forms = {type(member.value) for member in one}
            for form in (str, int, float):
                if form in members and (form in forms or (form is float and int in forms)):
                    return f"{kinds.name_of(one)} would come back as {form.__name__}"
    return None


def to_json_as_it_is(
    value: object, kind: Any = None, *, or_subclass: bool = False, any_keys: bool = False
) -> str:
    """JSON for a reader who names a type, and which has each object with all its own fields.

    ``kind`` is that type, if it is known. A value that differs from it on purpose (a dict for a
    dataclass, ``or_subclass``) is checked by its own classes. A key that is no text is then
    refused, unless ``any_keys``.
    """
    if _is_builtin(value):
        with contextlib.suppress(ValueError):  # It may be a set, or have bytes or number keys.
            return to_json(value)
    from wkflow._core.codec import converter

    text = _text(converter.plain(value, None))
    if kind is not None:
        try:
            _check_same(value, _read_back(text, kind), kind)
        except ValueError:
            is_for_a_class = isinstance(value, dict) and any(map(_is_object, kinds.parts(kind)))
            if _confusable(kind) or not (or_subclass or is_for_a_class):
                raise
        else:
            return text
    _check_objects(value, any_keys)
    return text


def encode_body(value: object, kind: Any = None) -> bytes:
    """An input or a payload: bytes and text as they are, nothing for ``None``, all else as JSON."""
    if value is None:
        return b""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str):
        if str in kinds.members(kind) and not _is_text(kind):
            return _text(value).encode()  # As it is, it would be read as JSON.
        return value.encode()
    return to_json_as_it_is(value, kind).encode()


def decode_body(body: bytes, kind: Any, unread: list[str] | None = None) -> Any:
    """An input, a payload or an output as ``kind``, or with none as bytes. See `from_json`."""
    if kind is None:
        return body
    members = kinds.members(kind)
    if not body and types.NoneType in members:
        return None
    if bytes in members:
        return body
    if _is_text(kind):
        try:
            return body.decode()
        except UnicodeDecodeError:
            raise ValueError("is not UTF-8") from None
    for word in (word for member in members for word in _choices(member)):
        if isinstance(word, str) and word.encode() == body:
            return word
    return from_json(body, kind, unread)


def _is_object(kind: Any) -> bool:
    return kinds.has_fields(kinds.base_of(kind)) or kinds.is_model(kind)


def _is_text(kind: Any) -> bool:
    return [one for one in kinds.members(kind) if one is not types.NoneType] == [str]


def _choices(kind: Any) -> Iterable[object]:
    """The values of an enum or a ``Literal``."""
    if typing.get_origin(kind) is typing.Literal:
        return typing.get_args(kind)
    return kind if isinstance(kind, EnumMeta) else ()


def _text(plain: object) -> str:
    try:
        return _dumps(plain)
    except Exception as error:  # A container's own methods run here, and may raise anything.
        raise ValueError(f"it is neither bytes nor JSON ({kinds.reason(error)})") from None


def _is_builtin(value: Any) -> bool:
    """Whether it holds no subclass, such as an enum. marshal tells that far sooner than a loop."""
    try:
        marshal.dumps(value)
    except ValueError:
        return False
    return True


def _read_back(text: str, kind: Any) -> Any:
    try:
        return from_json(text, kind)
    except ValueError as error:
        raise ValueError(f"it {error}") from None


def _check_same(value: object, back: object, kind: Any) -> None:
    try:
        change = difference(value, back, kind)
    except Exception as error:  # The value's own methods run here.
        change = f"it cannot be compared with what would come back: {kinds.reason(error)}"
    if change:
        raise ValueError(change)


def _check_objects(value: Any, any_keys: bool) -> None:
    """Check each object inside plain containers by its own class."""
    inside: Iterable[object] = ()
    if isinstance(value, Mapping):
        for key in () if any_keys else value:
            if type(key) in (int, float, bool, types.NoneType):
                raise ValueError(f"its key {key!r} would come back as text")
        inside = [*value, *value.values()]
    elif isinstance(value, list | tuple | set | frozenset):
        inside = value
    elif getattr(value, "__parameters__", None) and kinds.has_fields(type(value)):  # A generic.
        inside = [getattr(value, name, None) for name in kinds.field_types(type(value))]
    elif type(value) not in (str, int, float, bool, types.NoneType):
        to_json(value, type(value))
    for one in inside:
        _check_objects(one, any_keys)
