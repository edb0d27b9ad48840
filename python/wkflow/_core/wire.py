"""Requests (Q), the status frame (S), and the routes that this project adds to them (X)."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

STATES = ("running", "waiting", "completed", "failed", "cancelled")

PREFIX = "/wasmkeep-workflow/v1"
START = ("POST", f"{PREFIX}/start")
STATUS = ("GET", f"{PREFIX}/status")
EVENT = ("POST", f"{PREFIX}/event")
CANCEL = ("POST", f"{PREFIX}/cancel")
OPERATIONS = {START: "start", STATUS: "status", EVENT: "event", CANCEL: "cancel"}

KEYED_EVENT = ("POST", "/wkflow/v1/event")
PROGRESS = ("GET", "/wkflow/v1/progress")
ADMIN_PREFIX = "/wkflow/v1/admin/"
"""The routes of operators and workers, which a caller's token does not reach."""
MAX_KEY_BYTES = 512

_u32 = struct.Struct(">I").pack
_u64 = struct.Struct(">Q").pack
_read_u32 = struct.Struct(">I").unpack_from
_read_u64 = struct.Struct(">Q").unpack_from
_read_u64_and_u32 = struct.Struct(">QI").unpack_from


def operation_of(method: str, path: str) -> str | None:
    """Which of the four operations a request is, if any. ``path`` may have a query."""
    route = (method, path.partition("?")[0])
    return OPERATIONS.get(EVENT if route == KEYED_EVENT else route)


def event_route(name: bytes, key: bytes | None = None) -> tuple[str, str]:
    method, path = EVENT if key is None else KEYED_EVENT
    query = f"name={name.hex()}" if key is None else f"name={name.hex()}&key={key.hex()}"
    return method, f"{path}?{query}"


@dataclass(frozen=True)
class Status:
    """Where a workflow instance stands."""

    state: str
    """One of `STATES`."""
    wake_at: int | None = None
    """When a waiting instance next runs by itself, in ms since the Unix epoch."""
    waiting_for: list[str] = field(default_factory=list)
    """The names of the events that it waits for."""
    output: bytes | None = None
    """What a completed workflow returned. It may be empty, which is not ``None``."""
    error: str | None = None
    """Why the workflow failed, or why it is held."""
    positions: int = 0
    """How many steps, sleeps and waits are recorded, pending ones included."""

    @property
    def is_finished(self) -> bool:
        """Whether the state is final: completed, failed or cancelled."""
        return self.state in ("completed", "failed", "cancelled")

    @property
    def is_held(self) -> bool:
        """Whether a fault in the workflow's code has stopped it until the code is mended."""
        return self.state in ("waiting", "cancelled") and (self.error or "").startswith("held: ")


class MalformedFrame(ValueError):
    """The bytes are not the frame that was asked for."""


def encode_status(
    state: str,
    wake_at: int | None = None,
    names: str | None = None,
    output: bytes | None = None,
    error: str | None = None,
    positions: int = 0,
) -> bytes:
    """Write a status frame. ``names`` has a newline between one event name and the next."""
    state_bytes, name_bytes = state.encode(), (names or "").encode()
    output_bytes, error_bytes = output or b"", (error or "").encode()
    return b"".join((
        _u32(len(state_bytes)), state_bytes,
        _u64(wake_at or 0),
        _u32(len(name_bytes)), name_bytes,
        _u64(output is not None), _u32(len(output_bytes)), output_bytes,
        _u32(len(error_bytes)), error_bytes,
        _u64(positions),
    ))  # fmt: skip


def decode_status(frame: bytes) -> Status:
    """Read a status frame. Bytes after its last field are ignored (S8)."""
    # A number follows each field of bytes, so a length that runs past the end fails there (S7).
    try:
        (size,) = _read_u32(frame, 0)
        state = frame[4 : (end := 4 + size)].decode("utf-8")
        wake_at, size = _read_u64_and_u32(frame, end)
        names = frame[end + 12 : (end := end + 12 + size)].decode("utf-8")
        has_output, size = _read_u64_and_u32(frame, end)
        output = frame[end + 12 : (end := end + 12 + size)]
        (size,) = _read_u32(frame, end)
        error = frame[end + 4 : (end := end + 4 + size)].decode("utf-8")
        (positions,) = _read_u64(frame, end)
    except (struct.error, OverflowError) as cause:  # The second, where an offset has 32 bits.
        raise MalformedFrame("the frame ends early") from cause
    except UnicodeDecodeError as cause:
        raise MalformedFrame("a text field is not UTF-8") from cause
    if state not in STATES:
        raise MalformedFrame("unknown state")
    return Status(
        state,
        wake_at or None,
        [name for name in names.split("\n") if name] if names else [],
        output if has_output == 1 else None,
        error or None,
        positions,
    )


def encode_progress(progress: bytes | None) -> bytes:
    return _u64(progress is not None) + _u32(len(progress or b"")) + (progress or b"")


def decode_progress(frame: bytes) -> bytes | None:
    """Read a progress frame (X5). Bytes after it are ignored."""
    if len(frame) >= 12:
        has_progress, size = _read_u64_and_u32(frame, 0)
        if len(frame) >= 12 + size:
            return frame[12 : 12 + size] if has_progress == 1 else None
    raise MalformedFrame("the frame ends early")
