"""Turning what workflow code hands over into what is recorded."""

from __future__ import annotations

import inspect
import json
from typing import Any, TypeAlias

from wkflow._core import arguments
from wkflow._core.address import MAX_BODY_BYTES, MAX_EVENT_NAME_BYTES
from wkflow._core.errors import cut

Result: TypeAlias = bytes | str
"""A step's result as it is recorded: its own bytes, or JSON text."""

MAX_RESULT_BYTES = 4 * MAX_BODY_BYTES
MAX_OUTPUT_BYTES = MAX_BODY_BYTES - 49
"""What a body holds beside the rest of a completed instance's status frame (K6)."""

_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
_from_json = json.JSONDecoder().raw_decode

_RUST_ESCAPES = {
    **{code: f"\\u{{{code:x}}}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0"}),
}


def encode_result(value: object) -> Result:
    """Raise `ValueError`, with the reason, if the value cannot be recorded."""
    result: Result
    if isinstance(value, bytes | bytearray | memoryview):
        result = bytes(value)
    elif inspect.iscoroutine(value):
        value.close()
        raise ValueError("it is a coroutine: a step is a plain function, which may use asyncio.run")
    else:
        try:
            result = _to_json(value)
        except Exception as error:  # A container's own methods run here, and may raise anything.
            raise ValueError(f"it is neither bytes nor JSON ({error_text(error)})") from None
    if len(result) > MAX_RESULT_BYTES:
        raise ValueError(f"it takes {len(result)} bytes, and the limit is {MAX_RESULT_BYTES}")
    return result


def decode_result(result: Result) -> Any:
    """A fresh copy of the value, so that changing it cannot change the record."""
    if not isinstance(result, str):
        return result
    # Text with nothing to unescape needs no parser, which would double the time of a replay.
    if result[0] == '"' and "\\" not in result:
        return result[1:-1]
    return _from_json(result)[0]


def encode_output(value: Any) -> bytes:
    """Raise `TypeError` or `ValueError`, with the whole message, if no status can carry it."""
    output = b"" if value is None else arguments.body("the workflow's output", value)
    if len(output) > MAX_OUTPUT_BYTES:
        raise ValueError(
            f"the workflow's output takes {len(output)} bytes, and the limit is {MAX_OUTPUT_BYTES}"
        )
    return output


def checked_name(name: str) -> str:
    if len(arguments.utf8("name", name)) > MAX_EVENT_NAME_BYTES:
        raise ValueError(f"name must be at most {MAX_EVENT_NAME_BYTES} bytes")
    return arguments.text("name", name)


def error_text(error: BaseException) -> str:
    try:
        text = str(error)
    except (Exception, SystemExit):
        text = ""
    return fitted(text or type(error).__name__)


def exception_text(error: BaseException) -> str:
    """The type and the text, as a traceback ends."""
    kind, text = type(error).__name__, error_text(error)
    return kind if text == kind else f"{kind}: {text}"


def fitted(text: str) -> str:
    """Text that a status frame can carry: valid UTF-8, and short enough (K6)."""
    valid = text[:MAX_OUTPUT_BYTES].encode("utf-8", "backslashreplace").decode("utf-8")
    return cut(valid, MAX_OUTPUT_BYTES)


def quoted(name: str) -> str:
    """A name as Rust's ``{:?}`` shows it (R7)."""
    return f'"{name.translate(_RUST_ESCAPES)}"'
