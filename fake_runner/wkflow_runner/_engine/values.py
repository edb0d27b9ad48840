"""Turning what workflow code hands over into what is recorded."""

from __future__ import annotations

import json
import marshal
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from wkflow._core import codec
from wkflow_runner._engine.errors import MAX_TEXT_BYTES

Result: TypeAlias = bytes | str
"""A step's result as it is recorded: its own bytes, or JSON text."""

MAX_RESULT_BYTES = 64 * 2**20
MAX_OUTPUT_BYTES = MAX_TEXT_BYTES
MAX_NAME_BYTES = 31_727
"""As long as an event's name may be (A5)."""

LONG_JSON = 1_000
parsed: dict[str, bytes] = {}
"""Long results in a form that reads several times as fast; see `parse_ahead`."""

_from_json = json.JSONDecoder().raw_decode

_RUST_ESCAPES = {
    **{code: f"\\u{{{code:x}}}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0"}),
}


class Encoded(NamedTuple):
    """What a step's function may give in place of a value: the result as it is recorded."""

    result: Result


def keep_to_a_hosts_limits() -> None:
    """A row of a WasmKeep database has 16 MiB, for a value and all that is stored beside it."""
    global MAX_RESULT_BYTES, MAX_OUTPUT_BYTES
    MAX_RESULT_BYTES = MAX_OUTPUT_BYTES = 2**24 - 2**16


def encode_result(value: object) -> Result:
    """Raise `ValueError`, with the reason, if the value cannot be recorded."""
    if isinstance(value, bytes | bytearray | memoryview):
        return checked_size(bytes(value))
    return checked_size(codec.to_json(value))


def checked_size(result: Result) -> Result:
    if len(result) > MAX_RESULT_BYTES:
        raise ValueError(f"it takes {len(result)} bytes, and the limit is {MAX_RESULT_BYTES}")
    return result


def decode_result(result: Result) -> Any:
    """A fresh copy of the value, so that changing it cannot change the record."""
    if not isinstance(result, str):
        return result
    if parsed and result in parsed:
        return marshal.loads(parsed[result])
    return _from_json(result)[0]


def parse_ahead(result: Result | None) -> bool:
    """Give whether it was worth it."""
    if not isinstance(result, str) or len(result) < LONG_JSON:
        return False
    if (result[0] == '"' and "\\" not in result) or result in parsed:
        return False
    with suppress(ValueError, RecursionError):  # It is nested too deep for marshal.
        parsed[result] = marshal.dumps(_from_json(result)[0])
    return True


def encode_output(value: Any) -> bytes:
    """Raise `TypeError` or `ValueError`, with the whole message, if no status can carry it."""
    what = "the workflow's output"
    if isinstance(value, str):
        output = utf8(what, value)
    else:
        try:
            output = b"" if value is None else memoryview(value).tobytes()
        except TypeError:
            kind = type(value).__name__
            raise TypeError(f"{what} must be str or bytes-like, not {kind}") from None
    if len(output) > MAX_OUTPUT_BYTES:
        raise ValueError(f"{what} takes {len(output)} bytes, and the limit is {MAX_OUTPUT_BYTES}")
    return output


def checked_name(name: str, what: str = "name") -> str:
    if type(name) is str and name.isascii() and len(name) <= MAX_NAME_BYTES:
        return name
    if not isinstance(name, str):
        raise TypeError(f"{what} must be str, not {type(name).__name__}")
    if len(utf8(what, name)) > MAX_NAME_BYTES:
        raise ValueError(f"{what} must be at most {MAX_NAME_BYTES} bytes")
    return str.__str__(name)  # A member of a str enum stands for its value.


def utf8(what: str, text: str) -> bytes:
    try:
        return text.encode("utf-8")
    except UnicodeEncodeError as error:
        raise ValueError(f"{what} has a lone surrogate at index {error.start}") from None


def quoted(name: str) -> str:
    """A name in quotes, with Rust's escapes (R7)."""
    return f'"{name.translate(_RUST_ESCAPES)}"'
