"""Reading the suite's TOML files, with errors that name the file, the table and the key."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")

_REQUIRED: Any = object()
_TYPE_NAMES = {str: "string", int: "number", bool: "boolean", list: "list", dict: "table"}


class InputError(Exception):
    """A file or an argument is wrong. The message is for the user."""


def read_toml(path: Path) -> Table:
    try:
        data = path.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return parse_toml(data.decode("utf-16" if is_utf16 else "utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8: see byte {error.start}") from error


def parse_toml(text: str, where: str) -> Table:
    try:
        return Table(tomllib.loads(text), where)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{where} is not TOML: {error}") from error


class Table:
    """Hands out each key once, so that `finish` can refuse a misspelt one."""

    def __init__(self, values: object, where: str) -> None:
        self.where = where
        if not isinstance(values, Mapping):
            raise self.error("it must be a table")
        self._values: dict[str, Any] = dict(values)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def take(self, key: str, kinds: type | tuple[type, ...], default: Any = _REQUIRED) -> Any:
        if key not in self._values:
            if default is _REQUIRED:
                raise self.error(f"{key} is missing")
            return default
        value = self._values.pop(key)
        kinds = kinds if isinstance(kinds, tuple) else (kinds,)
        if type(value) not in kinds:
            raise self.error(f"{key} must be a {' or '.join(_TYPE_NAMES[k] for k in kinds)}")
        return value

    def take_list(self, key: str, kind: type[T], default: Any = _REQUIRED) -> list[T]:
        values: list[T] = self.take(key, list, default)
        if not all(type(value) is kind for value in values):
            raise self.error(f"{key} must be a list of {_TYPE_NAMES[kind]}s")
        return values

    def take_strings(self, key: str) -> dict[str, str]:
        """An optional table whose values are strings."""
        table = self.take_table(key)
        return {name: table.take(name, str) for name in table.keys_left()}

    def take_table(self, key: str) -> Table:
        return Table(self.take(key, dict, {}), f"{self.where}: {key}")

    def take_optional(self, kinds: Mapping[str, type | tuple[type, ...]]) -> dict[str, Any]:
        """Those of the keys that are there."""
        return {key: self.take(key, kind) for key, kind in kinds.items() if key in self}

    def keys_left(self) -> list[str]:
        return list(self._values)

    def finish(self) -> None:
        if self._values:
            raise self.error(f"unknown key {next(iter(self._values))!r}")
