"""Values of the user's own types, to and from JSON.

A program that uses none never loads `converter`, and with it cattrs.
"""

from __future__ import annotations

import json
import types
import typing
from collections.abc import Iterable
from enum import Enum, EnumMeta
from typing import Any

from wkflow_runner._engine.classes import holds_an_object, is_class
from wkflow_runner._engine.values import Result, decode_result, encode_result, utf8

_STAY_BYTES = (bytearray, memoryview, str, object, Any, None, types.NoneType)
"""An input that is annotated with one of these is given as it came."""


def check_type(kind: object) -> None:
    """Raise `TypeError` unless values of this type can be recorded and come back equal."""
    if kind is not None and kind is not bytes:
        from wkflow_runner._engine import converter

        converter.check(kind)


def encode(value: object, kind: Any) -> Result:
    """A step's result. Raises `ValueError`, with the reason."""
    if kind is None or kind is bytes:
        try:
            result = encode_result(value)
        except ValueError as error:
            hint = "; give its type with returns=" if holds_an_object(value) else ""
            raise ValueError(f"{error}{hint}") from None
        if kind is bytes and not isinstance(result, bytes):
            raise ValueError(f"it is not bytes, but {type(value).__name__}")
        return result
    return to_json(value, kind)


def decode(result: Result, kind: Any) -> Any:
    """A recorded result. Raises `ValueError` if it does not fit the type."""
    if kind is None or (kind is bytes and isinstance(result, bytes)):
        return decode_result(result)
    return from_json(result, kind)


def to_json(value: object, kind: Any = None) -> str:
    """With no ``kind``, each object is written as what it is. Raises `ValueError`."""
    from wkflow_runner._engine import converter

    text = encode_result(converter.plain(value, kind))
    assert isinstance(text, str)
    return text


def from_json(data: bytes | str, kind: Any) -> Any:
    """Raise `ValueError`, whose text goes on from "the input", if the data does not fit."""
    from wkflow_runner._engine import converter

    try:
        plain = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None
    return converter.read(plain, kind)


def read_body(body: bytes, kind: Any) -> Any:
    """An input, a payload or an output, as the type that the workflow asks for.

    It reads what `body_of` writes and what a workflow returns.
    """
    if kind is None:
        return body
    members = _members(kind)
    if not body and types.NoneType in members:
        return None
    if bytes in members:
        return body
    if members - {types.NoneType} == {str}:
        try:
            return body.decode()
        except UnicodeDecodeError:
            raise ValueError("is not UTF-8") from None
    for word in (word for member in members for word in _choices(member)):
        if isinstance(word, str) and word.encode() == body:
            return word
    return from_json(body, kind)


def body_of(value: object) -> bytes:
    """The input of a child or a restart: bytes and text as they are, and all else as JSON."""
    if value is None:
        return b""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str) and not isinstance(value, Enum):
        return utf8("input", value)
    try:
        return to_json(value).encode()
    except ValueError as error:
        raise TypeError(f"input cannot be recorded: {error}") from None


def json_type(annotation: object, scope: dict[str, Any]) -> Any:
    """The type that an input or output is annotated with, or ``None`` if it stays bytes."""
    holder = types.SimpleNamespace(__annotations__={"value": annotation})
    try:
        kind = typing.get_type_hints(holder, scope)["value"]
    except Exception:  # An annotation is any expression, and may name what only mypy imports.
        return None
    try:
        if bytes in _members(kind) or all(one in _STAY_BYTES for one in _alternatives(kind)):
            return None
        check_type(kind)
    except TypeError:
        if _mentions_a_class(kind):
            raise
        return None
    return kind


def _alternatives(kind: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    return typing.get_args(kind) if is_union else (kind,)


def _members(kind: Any) -> set[Any]:
    """What a value of this type can be, with each ``NewType`` as the type that it stands for."""
    members = set()
    for one in _alternatives(kind):
        members |= _members(one.__supertype__) if hasattr(one, "__supertype__") else {one}
    return members


def _choices(kind: Any) -> Iterable[object]:
    """The values of an enum or a ``Literal``."""
    if typing.get_origin(kind) is typing.Literal:
        return typing.get_args(kind)
    return kind if isinstance(kind, EnumMeta) else ()


def _mentions_a_class(kind: Any) -> bool:
    base, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
    return (isinstance(base, type) and is_class(base)) or any(map(_mentions_a_class, inner))
