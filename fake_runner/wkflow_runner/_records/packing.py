"""Rows in the body of a call: JSON, and after it the bytes and the long texts as they are.

A component has no CPU time to escape or to encode a large value, but it can copy one.
"""

from __future__ import annotations

import json
from typing import Any

_LONGEST_TEXT_IN_JSON = 1_024


def pack(value: object) -> bytes:
    """Takes lists and tuples of what SQL holds."""
    pieces: list[bytes] = []

    def lifted(one: object) -> object:
        if isinstance(one, list | tuple):
            return [lifted(item) for item in one]
        if isinstance(one, bytes):
            pieces.append(one)
            return {"bytes": len(one)}
        if isinstance(one, str) and len(one) > _LONGEST_TEXT_IN_JSON:
            pieces.append(one.encode())
            return {"text": len(pieces[-1])}
        return one

    return b"".join([json.dumps(lifted(value)).encode(), b"\n", *pieces])


def unpack(body: bytes | bytearray) -> Any:
    """Tuples come back as lists. Raises `ValueError`."""
    end_of_json = body.index(b"\n")
    offset = end_of_json + 1

    def next_piece(size_by_type: dict[str, int]) -> bytes | str:
        nonlocal offset
        [(kind, size)] = size_by_type.items()
        piece = memoryview(body)[offset : offset + size]
        offset += size
        return str(piece, "utf-8") if kind == "text" else bytes(piece)

    value = json.loads(body[:end_of_json], object_hook=next_piece)
    if offset != len(body):
        raise ValueError("its length is not that of its values")
    return value
