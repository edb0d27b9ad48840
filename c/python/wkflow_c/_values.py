"""Python's values as C's, and back."""

from __future__ import annotations

import math
from typing import Any

from _wkflow_c import ffi, lib
from wkflow import Status, WorkflowError


def c_string(value: bytes | None) -> Any:
    """An owned C string. NUL would cut it short, so it becomes a byte that C refuses."""
    return ffi.NULL if value is None else ffi.new("char[]", value.replace(b"\0", b"\x01"))


def c_bytes(value: bytes) -> tuple[Any, int]:
    """A `wk_bytes`, valid while the tuple lives."""
    return ffi.from_buffer(value), len(value)


def c_milliseconds(seconds: float) -> int:
    return math.ceil(min(seconds * 1000, int(lib.WK_WORKFLOW_FOREVER)))


def bytes_of(view: Any) -> bytes:
    return bytes(ffi.buffer(view.ptr, view.len))


def take_status(status: Any) -> Status:
    """Convert a `wk_workflow_status`, and free it."""
    try:
        return Status(
            state=ffi.string(lib.wk_workflow_state_name(status.state)).decode(),
            wake_at=status.wake_at or None,
            waiting_for=[
                bytes_of(status.waiting_for[i]).decode() for i in range(status.waiting_count)
            ],
            output=bytes_of(status.output) if status.has_output else None,
            error=bytes_of(status.error).decode() or None,
            positions=status.positions,
        )
    finally:
        lib.wk_workflow_status_free(status)


def message_of(error: Any) -> str:
    return str(ffi.string(error.message), "utf-8")


def exception_of(error: Any) -> WorkflowError:
    message, undelivered = message_of(error), error.undelivered
    if error.kind == lib.WK_WORKFLOW_UNKNOWN:
        exception = WorkflowError("unknown", undelivered=undelivered)
    elif error.kind == lib.WK_WORKFLOW_FINISHED:
        exception = WorkflowError("finished", undelivered=undelivered)
    elif error.kind == lib.WK_WORKFLOW_REFUSED:
        detail = message.partition(": ")[2]
        exception = WorkflowError("refused", detail, error.status, undelivered=undelivered)
    else:
        exception = WorkflowError("call", message, undelivered=undelivered)
    # WorkflowError words its own message, which must not hide a different one of C's.
    assert (str(exception), exception.status or 0) == (message, error.status), message
    return exception
