"""Reading the objects of a JSON or TOML document, with errors that name the field."""

from __future__ import annotations

import base64
import copy
import json
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from wkflow._core.text import printable

T = TypeVar("T")
_Self = TypeVar("_Self", bound="Fields")
Kind = type | tuple[type, ...]

_LARGEST_INTEGER = 2**63 - 1
_REQUIRED: Any = object()
_BYTE_DECODERS = {
    "text": str.encode,
    "base64": lambda text: base64.b64decode(text, validate=True),
    "hex": bytes.fromhex,
}


class Fields:
    """An object's fields, each taken once. A field with no default is required; null is absent.

    A field of a nested object is named by its path, such as ``positions[2].kind``. Every
    complaint is made by `error`, which a subclass may change.
    """

    kind_names: Mapping[type, str] = {
        str: "a string",
        int: "a whole number",
        bool: "true or false",
        list: "an array",
        dict: "an object",
    }

    def __init__(self, value: object, what: str) -> None:
        if not isinstance(value, Mapping):
            raise self.error(f"{what} must be a JSON object")
        self._left = dict(value)
        self._known: list[str] = []
        self._path = ""

    @classmethod
    def parse(cls, body: bytes) -> Fields:
        """Read a request's body. An empty one has no fields."""
        try:
            value = json.loads(body) if body.strip() else {}
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the body is not JSON: {error}") from None
        return cls(value, "the body")

    def __contains__(self, name: str) -> bool:
        return self._left.get(name) is not None

    def names(self) -> list[str]:
        """Those of the fields that have not been taken."""
        return list(self._left)

    def peek(self, name: str) -> object:
        """A field's value, without taking it."""
        return self._left.get(name)

    def error(self, problem: str) -> Exception:
        return ValueError(problem)

    def wrong(self, name: str, expected: str) -> Exception:
        return self.error(f'"{self._path_to(name)}" must be {expected}')

    def finish(self) -> None:
        """Refuse what was not taken: a misspelt field must not be a silent no-op."""
        for name in self._left:
            known = ", ".join(self._known) or "none"
            raise self.error(f'unknown field "{self._path_to(name)}"; the fields: {known}')

    def value(self, name: str, default: Any = _REQUIRED) -> Any:
        self._known.append(name)
        value = self._left.pop(name, None)
        if value is None and default is _REQUIRED:
            raise self.error(f'"{self._path_to(name)}" is missing')
        return default if value is None else value

    def typed(self, name: str, kind: Kind, default: Any = _REQUIRED) -> Any:
        """A value of that type, or of one of those types."""
        kinds = kind if isinstance(kind, tuple) else (kind,)
        value = self.value(name, default)
        if value is not default and type(value) not in kinds:
            raise self.wrong(name, " or ".join(self.kind_names[kind] for kind in kinds))
        return value

    def present(self, kinds: Mapping[str, Kind]) -> dict[str, Any]:
        """Those of these optional fields that are there."""
        values = {name: self.typed(name, kind, None) for name, kind in kinds.items()}
        return {name: value for name, value in values.items() if value is not None}

    def text(self, name: str, default: T = _REQUIRED) -> str | T:
        value: str | T = self.typed(name, str, default)
        return value

    def flag(self, name: str, default: T = _REQUIRED) -> bool | T:
        value: bool | T = self.typed(name, bool, default)
        return value

    def array(self, name: str, default: T = _REQUIRED, *, of: type | None = None) -> list[Any] | T:
        items: list[Any] = self.typed(name, list, default)
        for index, item in enumerate(items or ()):
            if of and type(item) is not of:
                raise self.wrong(f"{name}[{index}]", self.kind_names[of])
        return items

    def integer(
        self, name: str, default: T = _REQUIRED, *, least: int = 0, most: int = _LARGEST_INTEGER
    ) -> int | T:
        value: int | T = self.value(name, default)
        if value is not default and not (type(value) is int and least <= value <= most):
            raise self.wrong(name, f"a whole number from {least} to {most}")
        return value

    def number(self, name: str, default: T = _REQUIRED) -> int | T:
        """A whole number that may have been through a tool, such as jq, that holds it as a double.

        So it may be written 5.0, and 2^63-1 may have been rounded up a little.
        """
        value = self.value(name, default)
        if value is default:
            return default
        if type(value) in (int, float) and 0 <= value <= 2**63 + 1024 and value == int(value):
            return min(int(value), _LARGEST_INTEGER)
        raise self.wrong(name, "a whole number from 0 to 2^63-1")

    def choice(self, name: str, choices: Collection[str], default: T = _REQUIRED) -> str | T:
        value = self.text(name, default)
        if isinstance(value, str) and value not in choices:
            raise self.wrong(name, f"one of {', '.join(choices)}")
        return value

    def times(self, default: int | None, *, least: int = 1) -> int | None:
        """How often something applies. None is always, and is written "always" or null."""
        if self._left.get("times", 0) in (None, "always"):
            self.value("times", None)
            return None
        return self.integer("times", default, least=least)

    def data(self, name: str, default: bytes = _REQUIRED) -> bytes:
        value = self.value(name, default)
        try:
            return decode_bytes(self._path_to(name), value)
        except ValueError as error:
            raise self.error(str(error)) from None

    def nested(self: _Self, name: str, default: Mapping[str, Any] = _REQUIRED) -> _Self:
        """The fields of the object in this field."""
        return self._inner(name, self.typed(name, dict, default))

    def each_nested(self: _Self, name: str, default: list[Any] = _REQUIRED) -> list[_Self]:
        """The fields of each object in this array."""
        items = self.array(name, default, of=dict)
        return [self._inner(f"{name}[{index}]", item) for index, item in enumerate(items)]

    def strings(self, name: str) -> dict[str, str]:
        """An optional object whose values are all strings."""
        inner = self.nested(name, {})
        return {key: inner.text(key) for key in inner.names()}

    def _inner(self: _Self, name: str, value: Mapping[str, Any]) -> _Self:
        inner = copy.copy(self)
        inner._left, inner._known, inner._path = dict(value), [], f"{self._path_to(name)}."
        return inner

    def _path_to(self, name: object) -> str:
        return self._path + printable(str(name)[:80])


def decode_bytes(name: str, value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        value = {"text": value}
    if isinstance(value, Mapping) and len(value) == 1:
        [(form, text)] = value.items()
        if form in _BYTE_DECODERS and isinstance(text, str):
            try:
                return _BYTE_DECODERS[form](text)
            except ValueError:
                raise ValueError(f'"{name}" is not valid {form}') from None
    raise ValueError(f'"{name}" must be {{"text": ...}}, {{"base64": ...}} or {{"hex": ...}}')
