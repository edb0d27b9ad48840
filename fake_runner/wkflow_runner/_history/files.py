"""Reading exported histories from a file of any length."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from wkflow._core.text import printable
from wkflow_runner._errors import HistoryError
from wkflow_runner._history.history import History

MAX_CHARACTERS = 256 * 2**20
"""Of one history, or one array of them."""

_CHUNK_CHARACTERS = 2**20
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Joined files have a byte-order mark between them.


def read_histories(path: str | os.PathLike[str]) -> list[History]:
    """Read a file of one history, an array of them, or several in a row. Raises `HistoryError`."""
    return list(stream_histories(path))


def stream_histories(path: str | os.PathLike[str]) -> Iterator[History]:
    """`read_histories`, with one JSON value in memory at a time."""
    count = 0
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            for value in _json_values(file):
                for document in value if isinstance(value, list) else [value]:
                    count += 1
                    yield History.from_json(document)
    except HistoryError as error:
        reason = f"history {count}: {error}"
    except OSError as error:
        reason = str(error.strerror)
    except UnicodeDecodeError:
        reason = "it is not UTF-8 text"
    except RecursionError:
        reason = "its JSON is nested too deeply"
    except ValueError as error:
        reason = f"it is not valid JSON: {error}"
    else:
        if count:
            return
        reason = "it holds no history"
    raise HistoryError(printable(f"cannot read {os.fspath(path)}: {reason}"))


def _json_values(file: TextIO) -> Iterator[object]:
    text, at, lines_dropped = "", 0, 0
    while True:
        problem = None
        try:
            while start := _NOT_SPACE.search(text, at):
                value, at = json.JSONDecoder().raw_decode(text, start.start())
                yield value
        except json.JSONDecodeError as error:  # The rest of the value may be yet to be read.
            problem = f"{error.msg}: line {lines_dropped + error.lineno} column {error.colno}"
        lines_dropped += text.count("\n", 0, at)
        text, at = text[at:], 0
        if len(text) >= MAX_CHARACTERS:
            raise ValueError(f"{problem}, or it has a value past the limit of 256 MiB")
        # What is in hand doubles, so parsing it again and again takes linear time.
        more = file.read(min(max(len(text), _CHUNK_CHARACTERS), MAX_CHARACTERS - len(text)))
        if problem and not more:
            raise ValueError(problem)
        if not more:
            return
        text += more
