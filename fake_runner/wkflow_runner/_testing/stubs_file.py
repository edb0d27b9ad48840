"""A file of stubs: a JSON object that gives each class its instructions."""

from __future__ import annotations

import json
from pathlib import Path

from wkflow_runner._engine.values import quoted
from wkflow_runner._history.names import check_class
from wkflow_runner._testing.stubs import Stub, read_instructions

MAX_FILE_BYTES = 16 * 2**20


def read_stubs(path: str) -> dict[str, Stub]:
    """Raise `ValueError`, which names the file, and the line or the field."""
    try:
        with Path(path).open("rb") as file:
            classes = _parse(file.read(MAX_FILE_BYTES + 1))
        if not isinstance(classes, dict) or not classes:
            raise ValueError('it must give classes their instructions, as {"orders": [...]} does')
        for name, instructions in classes.items():
            check_class(name)
            read_instructions(instructions, name)  # So that a complaint names the class.
        return {name: Stub(instructions) for name, instructions in classes.items()}
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"cannot read stubs from {path}: {reason}") from None


def _parse(data: bytes) -> object:
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not {error.encoding} text, at byte {error.start}") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """JSON would keep the last, and a class or a branch would be lost in silence."""
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{quoted(name[:80])} is given twice in one object")
        fields[name] = value
    return fields
