"""Reading exported histories from a file, however it was saved."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from wkflow._core.text import printable
from wkflow_runner._errors import HistoryError
from wkflow_runner._history.export import from_json
from wkflow_runner._history.records import History

MAX_FILE_BYTES = 256 * 2**20

_CHUNK_BYTES = 2**20
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Joined files have a byte-order mark between them.


def read_histories(path: str | os.PathLike[str]) -> list[History]:
    """Read a file of one history, an array of them, or several in a row. Raises `HistoryError`."""
    try:
        documents = list(_documents(_text(Path(path))))
        if not documents:
            raise HistoryError("it holds no history")
        return [_numbered(document, n, len(documents)) for n, document in enumerate(documents, 1)]
    except (OSError, HistoryError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise HistoryError(printable(f"cannot read {os.fspath(path)}: {reason}")) from None


def _text(path: Path) -> str:
    data = bytearray()
    size = path.stat().st_size
    with path.open("rb") as file:
        # A pipe has no size to go by.
        while size <= MAX_FILE_BYTES and (chunk := file.read(_CHUNK_BYTES)):
            data += chunk
            size = len(data)
    if size > MAX_FILE_BYTES:
        raise HistoryError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    if data.startswith(b"SQLite format 3\0"):
        raise HistoryError("it is a database, not an exported history")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise HistoryError(f"it is not {error.encoding} text, at byte {error.start}") from None


def _documents(text: str) -> Iterator[object]:
    decoder = json.JSONDecoder()
    offset = 0
    while start := _NOT_SPACE.search(text, offset):
        try:
            value, offset = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise HistoryError("its JSON is nested too deeply") from None
        except ValueError as error:
            raise HistoryError(f"it is not valid JSON: {error}") from None
        yield from value if isinstance(value, list) else [value]


def _numbered(document: object, number: int, count: int) -> History:
    try:
        return from_json(document)
    except HistoryError as error:
        raise HistoryError(f"history {number}: {error}" if count > 1 else str(error)) from None
