"""A history with all its bytes as hex, for a reader that has no base64 and no exact numbers."""

from __future__ import annotations

from typing import Any

from wkflow_runner._history.history import History


def with_hex(history: History) -> dict[str, Any]:
    document = history.to_json()
    document.update(input=_hex(history.input), output=_hex(history.output))
    for shown, position in zip(document["positions"], history.positions, strict=True):
        shown["result"] = _hex(position.result)
    for shown, event in zip(document["events"], history.events, strict=True):
        shown["payload"] = _hex(event.payload)
    return document


def _hex(data: bytes | str | None) -> dict[str, object] | None:
    if isinstance(data, str):  # A step's value, as the JSON that was recorded.
        return {"hex": data.encode().hex(), "is_json": True}
    return None if data is None else {"hex": data.hex()}
