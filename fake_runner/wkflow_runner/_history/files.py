"""Reading exported histories from a file of any length, however it was saved."""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from wkflow._core.text import printable
from wkflow_runner._errors import HistoryError
from wkflow_runner._history.history import History

MAX_HISTORY_BYTES = 256 * 2**20

_CHUNK_BYTES = 2**20
_LONGEST_TOKEN = 16
"""An error this near the end of what has been read may only be a word or a number cut in two."""
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Joined files have a byte-order mark between them.


def read_histories(path: str | os.PathLike[str]) -> list[History]:
    """Read a file of one history, an array of them, or several in a row. Raises `HistoryError`."""
    return list(stream_histories(path))


def stream_histories(path: str | os.PathLike[str]) -> Iterator[History]:
    """`read_histories`, with one history in memory at a time."""
    try:
        with Path(path).open("rb") as file:
            reader, number = _Reader(file), 0
            for number, document in enumerate(reader.documents(), 1):
                try:
                    yield History.from_json(document)
                except HistoryError as error:
                    is_alone = number == 1 and reader.peek() in ("", "]")
                    raise (
                        error if is_alone else HistoryError(f"history {number}: {error}")
                    ) from None
        if not number:
            raise HistoryError("it holds no history")
    except (OSError, HistoryError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise HistoryError(printable(f"cannot read {os.fspath(path)}: {reason}")) from None


class _Reader:
    """JSON values, one after another or in arrays. The standard parser needs each one whole."""

    def __init__(self, file: BinaryIO) -> None:
        head = file.read(_CHUNK_BYTES)
        if head.startswith(b"SQLite format 3\0"):
            raise HistoryError("it is a database, not an exported history")
        self._file = file
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(head))()
        self._text = ""
        self._at = self._bytes_read = self._lines_dropped = 0
        self._add(head)

    def documents(self) -> Iterator[object]:
        while first := self.peek():
            if first != "[":
                yield self._value()
                continue
            self._at += 1
            while self.peek() != "]":
                yield self._value()
                if self.peek() == ",":
                    self._at += 1
                elif self.peek() != "]":
                    raise self._invalid(json.JSONDecodeError("Expecting ','", self._text, self._at))
            self._at += 1

    def peek(self) -> str:
        """Go to the next character that is not space. At the end of the file it is empty."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _value(self) -> object:
        while True:
            try:
                value, self._at = json.JSONDecoder().raw_decode(self._text, self._at)
            except RecursionError:
                raise HistoryError("its JSON is nested too deeply") from None
            except json.JSONDecodeError as error:
                is_at_the_end = error.pos >= len(self._text) - _LONGEST_TOKEN
                if not ((is_at_the_end or "Unterminated" in error.msg) and self._read_more()):
                    raise self._invalid(error) from None
            except ValueError as error:
                raise HistoryError(f"it is not valid JSON: {error}") from None
            else:
                return value

    def _read_more(self) -> bool:
        """Double what is in hand, so that parsing it again and again takes linear time."""
        held = len(self._text) - self._at
        if held >= MAX_HISTORY_BYTES:
            raise HistoryError(
                f"one history is larger than the limit of {MAX_HISTORY_BYTES // 2**20} MiB"
            )
        data = self._file.read(min(max(held, _CHUNK_BYTES), MAX_HISTORY_BYTES - held))
        if data:
            self._lines_dropped += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :], 0
        self._add(data)
        return bool(data)

    def _add(self, data: bytes) -> None:
        self._bytes_read += len(data)
        try:
            self._text += self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            at = self._bytes_read - len(error.object) + error.start
            raise HistoryError(f"it is not {error.encoding} text, at byte {at}") from None

    def _invalid(self, error: json.JSONDecodeError) -> HistoryError:
        line = self._lines_dropped + error.lineno
        return HistoryError(f"it is not valid JSON: {error.msg}: line {line} column {error.colno}")
