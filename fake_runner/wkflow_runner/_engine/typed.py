"""Values of the user's own types, to and from JSON.

A program that uses none never loads `converter`, and with it cattrs.
"""

from __future__ import annotations

import json
import types
import typing
from enum import Enum
from typing import Any

from wkflow_runner._engine.classes import has_fields, holds_an_object
from wkflow_runner._engine.values import Result, decode_result, encode_result, utf8

_NOT_JSON = (bytes, bytearray, memoryview, str, object, Any, None, types.NoneType)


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
    """An event's payload or a child's output, as the type that the workflow asks for."""
    if kind is None or kind is bytes:
        return body
    if kind is str:
        try:
            return body.decode()
        except UnicodeDecodeError:
            raise ValueError("is not UTF-8") from None
    return from_json(body, kind)


def body_of(value: object) -> bytes:
    """The input of a child or a restart: bytes and text as they are, and all else as JSON."""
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
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    members = typing.get_args(kind) if is_union else (kind,)
    if bytes in members or all(member in _NOT_JSON for member in members):
        return None
    try:
        check_type(kind)
    except TypeError:
        if any(isinstance(member, type) and has_fields(member) for member in members):
            raise
        return None
    return kind
