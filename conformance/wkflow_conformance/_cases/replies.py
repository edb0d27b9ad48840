"""A case's scripted replies, turned into faults of the fake runner's control API."""

from __future__ import annotations

import struct
from typing import Any

from wkflow_conformance._cases.notation import to_bytes
from wkflow_conformance._files import InputError, Table

Fault = dict[str, Any]

_NAMED: dict[str, Fault] = {
    "pass": {"kind": "pass"},
    "stall": {"kind": "stall"},
    "drop": {"kind": "drop"},
    "lose": {"kind": "lose-reply"},
    "lose-by-reset": {"kind": "lose-reply", "then": "reset"},
}
_ENDINGS = {"close": "close", "reset": "reset", "stall": "hold"}
_CALL_ERROR_STATUS = {"invalid-address": 400, "reentrant": 508, "too-large": 413, "timeout": 504}


def to_fault(reply: object, where: str) -> Fault:
    if isinstance(reply, str):
        if reply not in _NAMED:
            raise InputError(f"{where}: a reply is a table or one of {', '.join(_NAMED)}")
        return dict(_NAMED[reply])
    table = Table(reply, where)
    fault = _raw(table) if "raw" in table else _answer(table)
    fault.update(table.present({"times": int, "drip_ms": int}))
    table.finish()
    return fault


def _raw(table: Table) -> Fault:
    ending = table.choice("then", _ENDINGS, "close")
    return {"kind": "raw", "body": to_bytes(table.text("raw")), "then": _ENDINGS[ending]}


def _answer(table: Table) -> Fault:
    if "stranger" in table:
        status, headers = table.typed("stranger", int), []
    elif "call_error" in table:
        kind = table.text("call_error")
        status = table.typed("status", int, _CALL_ERROR_STATUS.get(kind, 502))
        headers = [["wkflow-call-error", kind]]
    else:
        status, headers = table.typed("status", int, 200), [["wkflow-relayed", "1"]]
    if "retry_after" in table:
        headers.append(["retry-after", table.text("retry_after")])
    headers += table.array("headers", [], of=list)
    if "frame" in table:
        body = encode_frame(table.nested("frame", {}))
    else:
        body = to_bytes(table.text("body", ""))
    return {"kind": "answer", "status": status, "headers": headers, "body": body}


def encode_frame(frame: Table) -> bytes:
    """Lay out S1 to S6. This shares no code with a client or the runner, and checks no field."""

    def field(key: str) -> bytes:
        data = to_bytes(frame.text(key, ""))
        return struct.pack(">I", len(data)) + data

    def u64(key: str) -> bytes:
        try:
            return struct.pack(">Q", int(frame.typed(key, (int, str), 0)))
        except (ValueError, struct.error):
            raise frame.wrong(key, "a number of 64 bits") from None

    fields = [field("state"), u64("wake_at"), field("names"), u64("has_output"), field("output")]
    fields += [field("error"), u64("positions")]
    frame.finish()
    return b"".join(fields)
