"""Reading the suite's TOML files: cases, manifests, mutants and known failures."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from wkflow._core.fields import Fields

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LARGEST_FILE_MIB = 4
_DEEPEST_NESTING = 32
_LONGEST_NUMBER_DIGITS = 20
# tomllib needs quadratic time and memory for a key of many dots, so that is refused beforehand.
_KEY_PART = r"""[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_DEEPEST_NESTING}}}", re.MULTILINE)


class InputError(Exception):
    """A file or an argument is wrong. The message is for the user."""


class Table(Fields):
    """Fields whose errors say which file, and which part of it, is meant."""

    kind_names: Mapping[type, str] = {**Fields.kind_names, dict: "a table"}

    def __init__(self, values: object, where: str) -> None:
        self.where = where
        if not isinstance(values, Mapping):
            raise self.error("it must be a table")
        super().__init__(values, where)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")


def read_toml(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE_MIB * 2**20 + 1)
        if len(data) > _LARGEST_FILE_MIB * 2**20:
            raise InputError(f"{path} is over the limit of {_LARGEST_FILE_MIB} MiB")
        return parse_toml(data.decode("utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8: see byte {error.start}") from error


def parse_toml(text: str, where: str) -> Table:
    too_deep = InputError(f"{where} is nested over the limit of {_DEEPEST_NESTING} levels")
    too_long = InputError(f"{where} has a number over the limit of {_LONGEST_NUMBER_DIGITS} digits")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{where} is not TOML: {error}") from error
    except RecursionError:
        raise too_deep from None
    except ValueError:  # Python's own limit on the digits of a number.
        raise too_long from None
    for value, depth in values_within(document):
        if depth > _DEEPEST_NESTING:
            raise too_deep
        if isinstance(value, int) and abs(value) >= 10**_LONGEST_NUMBER_DIGITS:
            raise too_long
    return Table(document, where)


def values_within(value: object, depth: int = 0) -> Iterator[tuple[object, int]]:
    """The value and everything in it, each with its depth."""
    yield value, depth
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from values_within(item, depth + 1)
