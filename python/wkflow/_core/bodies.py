"""What a caller sends and gets back, by the codec that the workflow uses."""

from __future__ import annotations

from typing import Any

from wkflow._core import arguments, codec
from wkflow._core.errors import WorkflowFailed
from wkflow._core.wire import Status


def encode(what: str, value: Any) -> bytes:
    """Text, a member of a text enum and anything bytes-like go as they are; the rest as JSON."""
    try:
        return arguments.body(what, value)
    except TypeError:
        pass
    try:
        return codec.encode_body(value)
    except ValueError as error:
        raise ValueError(f"the {what} cannot be sent: {error}") from None


def decode(what: str, body: bytes | None, returns: object) -> Any:
    try:
        return None if body is None else codec.decode_body(body, returns)
    except ValueError as error:
        raise ValueError(f"the {what} {error}") from None


def output_of(finished: Status, returns: object) -> Any:
    """The result of an instance that has finished (W4)."""
    if finished.state != "completed":
        raise WorkflowFailed(finished)
    return decode("output", finished.output or b"", returns)
