"""Results, inputs and outputs of the user's own types, through the client's codec."""

from __future__ import annotations

import contextlib
import json
import types
from collections.abc import Sequence
from typing import Any

from wkflow._core import codec
from wkflow._core.codec import kinds
from wkflow_runner._engine.errors import Mistake
from wkflow_runner._engine.values import Result, checked_size, decode_result, utf8

check_type = codec.check_type
check_body_type = codec.check_body_type
read_body = codec.decode_body

_JSON = (str, int, float, bool, types.NoneType, dict, list, tuple)
_STAY_BYTES = (bytearray, memoryview, object, Any, types.NoneType)
"""An input that is annotated with one of these is given as it came."""


def encode(value: object, kind: Any) -> Result:
    """A step's result. Raises `ValueError`, with the reason."""
    if kind in (None, bytes) and isinstance(value, bytes | bytearray | memoryview):
        return checked_size(bytes(value))
    if kind is bytes:
        raise ValueError(f"it is not bytes, but {type(value).__name__}")
    try:
        text = codec.to_json(value, kind)
    except ValueError as error:
        if kind is None:
            raise ValueError(f"{error}; give its type with returns=") from None
        raise
    return checked_size(text)


def to_json(value: object) -> str:
    """A mock's result, which is given before the type of its step is known."""
    return codec.to_json_as_it_is(value, any_keys=True)


def decode(result: Result, kind: Any) -> Any:
    """A recorded result. Raises `ValueError` unless it fits the type, with no field left over."""
    if kind is None or (kind is bytes and isinstance(result, bytes)):
        return decode_result(result)
    unread: list[str] = []
    value = codec.from_json(result, kind, unread)
    _refuse_unread(unread, kind)
    return value


def read_sent(body: bytes, kind: Any, ignored: str | None) -> tuple[Any, str | None]:
    """What a caller or a child sent, and as a JSON list, the fields of it that the type ignores.

    That list is recorded at the first reading, and is ``ignored`` at each later one. From then on
    it is a `Mistake` of the code, and not the sender's `ValueError`, if less can be read.
    """
    unread: list[str] = []
    try:
        value = read_body(body, kind, unread)
        if ignored is not None and unread:
            known = set(json.loads(ignored))
            _refuse_unread([path for path in unread if known.isdisjoint(_outer_paths(path))], kind)
    except ValueError as error:
        if ignored is None:
            raise
        raise Mistake(str(error)) from None
    if ignored is None and b"{" in body and not isinstance(value, bytes | str):
        ignored = json.dumps(unread)
    return value, ignored


def body_of(what: str, value: object, kind: Any = None) -> bytes:
    """An input or a progress, where ``kind`` is the type that will be asked for."""
    if isinstance(value, str):
        utf8(what, value)
    try:
        body = codec.encode_body(value, kind)
    except ValueError as error:
        raise TypeError(f"{what} cannot be recorded: {error}") from None
    try:
        read_body(body, kind)
    except ValueError as error:
        raise TypeError(f"{what} {error}") from None
    return body


def output_json(value: object, kind: Any) -> str:
    """A workflow's output as JSON, or `ValueError`. ``kind`` is its return annotation.

    A dataclass knows the types of its fields. In a dict or a list, only ``kind`` can name them.
    """
    with contextlib.suppress(ValueError):  # For plain JSON, this is much the quickest.
        return codec.to_json(value)
    if not needs_a_type(value):
        return codec.to_json_as_it_is(value, kind, or_subclass=True)
    try:
        return codec.to_json_as_it_is(value, kind or Any)
    except ValueError as error:
        raise ValueError(f"{error}; name its type in the function's return annotation") from None


def needs_a_type(input: object) -> bool:
    """Whether a dict or a list holds what JSON lacks, such as a Decimal, which is sent as text."""
    if isinstance(input, dict | list | tuple):
        items = input.values() if isinstance(input, dict) else input
        return any(needs_a_type(one) or not _is_json_or_has_fields(one) for one in items)
    return False


def leaves_types_open(kind: Any) -> bool:
    """Whether a part of it is read as plain JSON, as in ``dict[str, Any]``."""
    return any(one in (Any, object, dict, list, tuple) for one in kinds.parts(kind))


def _is_json_or_has_fields(value: object) -> bool:
    kind = type(value)
    return kind in _JSON or kinds.has_fields(kind) or kinds.is_model(kind)


def input_type(kind: Any) -> Any:
    """What to read the input as, given its annotation: ``None`` if it stays bytes."""
    members = kinds.members(kind)
    if bytes in members or all(one in _STAY_BYTES for one in members):
        return None
    check_body_type(kind)
    return kind


def output_type(kind: Any) -> Any:
    """What to check the output against, given its annotation. With ``None``, its own classes."""
    if all(one in (*_STAY_BYTES, bytes, str) for one in kinds.members(kind)):
        return None
    try:
        check_type(kind)
    except TypeError:
        classes = map(kinds.base_of, kinds.parts(kind))
        if any(map(kinds.has_fields, classes)):
            raise
        return None
    return kind


def _outer_paths(path: str) -> list[str]:
    return [path, *(path[:end] for end, letter in enumerate(path) if letter in ".[")]


def _refuse_unread(fields: Sequence[str], kind: Any) -> None:
    if fields:
        names = ", ".join(fields[:5])
        raise ValueError(f"does not fit {kinds.name_of(kind)}, which does not read {names}")
