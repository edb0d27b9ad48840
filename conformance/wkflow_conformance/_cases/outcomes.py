"""What an operation gave, and what a case expects it to give.

Both are flat tables with the keys of a driver's reply. An expected value may be a `Pattern` or a
`Between`.
"""

from __future__ import annotations

import re
from typing import Any

from wkflow_conformance._cases.notation import (
    Between,
    Pattern,
    expected_bytes,
    fits,
    show,
    to_bytes,
)
from wkflow_conformance._files import InputError, Table

Outcome = dict[str, Any]

_NUMBER = re.compile(r"(now(?=[+-]|$))?([+-]?\d{1,20})?", re.ASCII)
_MAX_SHORT_MESSAGE_BYTES = 511


def _error(kind: str, message: bytes | Pattern, status: int = 0, lost: bool = False) -> Outcome:
    return {
        "result": "error",
        "kind": kind,
        "status": status,
        "message": message,
        "undelivered": lost,
    }


_NAMED: dict[str, list[Outcome]] = {
    "ok": [{"result": "ok"}],
    "unknown": [_error("unknown", b"no such workflow instance")],
    "finished": [_error("finished", b"the workflow instance has finished")],
    "malformed": [_error("refused", b"refused (200): malformed status", 200)],
    # H1 lets a client refuse its settings when it is made, or else at each operation.
    "rejected": [
        {"result": "rejected", "message": expected_bytes("<...>")},
        _error("call", expected_bytes("call to <...> failed: <...>"), lost=True),
    ],
}


def expected_outcomes(written: object, now: int, where: str) -> list[Outcome]:
    """Every outcome that an ``expect`` allows. ``now`` is the runner's clock, in ms."""
    if isinstance(written, list):
        return [outcome for one in written for outcome in expected_outcomes(one, now, where)]
    if isinstance(written, str):
        if written not in _NAMED:
            raise InputError(f"{where}: an outcome is a table or one of {', '.join(_NAMED)}")
        return _NAMED[written]
    table = Table(written, where)
    if "call" in table:
        message = expected_bytes(table.text("call"))
        outcome = _error("call", message, lost=table.flag("undelivered"))
    elif "refused" in table:
        message = expected_bytes(table.text("message"))
        outcome = _error("refused", message, table.typed("refused", int))
    elif "progress" in table:
        progress = table.typed("progress", (str, bool))
        outcome = {
            "result": "progress",
            "progress": None if progress is False else to_bytes(progress),
        }
    elif "returned" in table:
        outcome = {"result": "output", "output": expected_bytes(table.text("returned"))}
    elif "ended" in table:
        outcome = {"result": "failed", "state": table.text("ended")}
        outcome["message"] = expected_bytes(table.text("message"))
    elif "http" in table:
        outcome = {"result": "http", "status": table.typed("http", int)}
        outcome["relayed"] = table.flag("relayed", False)
        outcome["call_error"] = table.text("call_error", None)
        outcome["body"] = expected_bytes(table.text("body"))
    else:
        outcome = _status(table, now)
    table.finish()
    return [outcome]


def _status(table: Table, now: int) -> Outcome:
    def optional_bytes(key: str) -> bytes | Pattern | None:
        text = table.text(key, None)
        return None if text is None else expected_bytes(text)

    return {
        "result": "status",
        "state": table.text("state"),
        "wake_at": take_number(table, "wake_at", now),
        "waiting_for": [to_bytes(name) for name in table.array("waiting_for", [], of=str)],
        "output": optional_bytes("output"),
        "error": optional_bytes("error"),
        "positions": take_number(table, "positions") or Between(0, 0),
        "is_held": table.flag("is_held", False) or None,
        **table.present({"reached": bool}),
    }


def take_number(table: Table, key: str, now: int = 0) -> Between | None:
    """A number, or a ``[low, high]`` pair. Each may be a decimal string or ``"now+1000"``."""
    if (written := table.typed(key, (int, str, list), None)) is None:
        return None
    pair = written if isinstance(written, list) else [written, written]
    ends = [_NUMBER.fullmatch(str(end)) for end in pair]
    if len(ends) != 2 or not all(end and end[0] for end in ends):
        raise table.wrong(key, "a number or a [low, high] pair")
    return Between(*((now if end[1] else 0) + int(end[2] or 0) for end in ends if end))


def with_short_message(expected: Outcome) -> Outcome:
    """What a client that holds its messages by E8 must give."""
    message = expected.get("message")
    if not isinstance(message, bytes):
        return expected
    cut = message.replace(b"\0", "\ufffd".encode())[:_MAX_SHORT_MESSAGE_BYTES]
    return {**expected, "message": cut.decode("utf-8", "ignore").encode()}


def with_any_message(expected: Outcome) -> Outcome:
    return {**expected, "message": expected_bytes("<...>")} if "message" in expected else expected


def differences(expected: Outcome, actual: Outcome) -> list[str]:
    """The keys in which they differ; only the broadest one, if they are not of a kind."""
    keys = [key for key in {**expected, **actual} if not fits(expected.get(key), actual.get(key))]
    return next(([key] for key in ("result", "kind") if key in keys), keys)


def as_written(outcome: Outcome) -> object:
    """An outcome as the ``expect`` of a case would have it."""
    for name, (first, *_) in _NAMED.items():
        if outcome == first:
            return name
    fields = {key: value for key, value in outcome.items() if value not in (None, [])}
    match fields:
        case {"kind": "call", "status": 0, "message": message, "undelivered": undelivered}:
            return {"call": message, "undelivered": undelivered}
        case {"kind": "refused", "status": status, "message": message, "undelivered": False}:
            return {"refused": status, "message": message}
        case {"result": "status", **rest}:
            return rest
        case {"result": "progress"}:
            return {"progress": fields.get("progress", False)}
        case {"result": "output", "output": output}:
            return {"returned": output}
        case {"result": "failed", "state": state, "message": message}:
            return {"ended": state, "message": message}
        case {"result": "http", "status": status, **rest}:
            return {"http": status, **rest}
    return fields


def describe(outcome: Outcome) -> str:
    return show(as_written(outcome))
