"""Reading the JSON objects of the control API, with errors that name the field."""

from __future__ import annotations

import base64
import json
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from wkflow._core.text import printable

T = TypeVar("T")

_LARGEST_INTEGER = 2**63 - 1
_REQUIRED: Any = object()
_BYTE_DECODERS = {
    "text": str.encode,
    "base64": lambda text: base64.b64decode(text, validate=True),
    "hex": bytes.fromhex,
}


class Fields:
    """An object's fields, each taken once. A field with no default is required; null is absent."""

    def __init__(self, value: object, what: str) -> None:
        if not isinstance(value, Mapping):
            raise ValueError(f"{what} must be a JSON object")
        self._left = dict(value)
        self._known: list[str] = []

    @classmethod
    def parse(cls, body: bytes) -> Fields:
        """Read a request's body. An empty one has no fields."""
        try:
            value = json.loads(body) if body.strip() else {}
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the body is not JSON: {error}") from None
        return cls(value, "the body")

    def finish(self) -> None:
        """Refuse what was not taken: a misspelt field must not be a silent no-op."""
        for name in self._left:
            known = ", ".join(self._known) or "none"
            raise ValueError(f'unknown field "{printable(str(name)[:80])}"; the fields: {known}')

    def value(self, name: str, default: Any = _REQUIRED) -> Any:
        self._known.append(name)
        value = self._left.pop(name, None)
        if value is None and default is _REQUIRED:
            raise ValueError(f'"{name}" is missing')
        return default if value is None else value

    def text(self, name: str, default: T = _REQUIRED) -> str | T:
        return self._typed(name, default, str, "a string")

    def flag(self, name: str, default: T = _REQUIRED) -> bool | T:
        return self._typed(name, default, bool, "true or false")

    def array(self, name: str, default: T = _REQUIRED) -> list[Any] | T:
        return self._typed(name, default, list, "an array")

    def integer(
        self, name: str, default: T = _REQUIRED, *, least: int = 0, most: int = _LARGEST_INTEGER
    ) -> int | T:
        expected = f"a whole number from {least} to {most}"
        value = self._typed(name, default, int, expected)
        if isinstance(value, int) and not least <= value <= most:
            raise ValueError(f'"{name}" must be {expected}')
        return value

    def choice(self, name: str, choices: Collection[str], default: T = _REQUIRED) -> str | T:
        value = self.text(name, default)
        if isinstance(value, str) and value not in choices:
            raise ValueError(f'"{name}" must be one of {", ".join(choices)}')
        return value

    def times(self, default: int | None, *, least: int = 1) -> int | None:
        """How often something applies. None is always, and is written "always" or null."""
        if self._left.get("times", 0) in (None, "always"):
            self.value("times", None)
            return None
        return self.integer("times", default, least=least)

    def data(self, name: str, default: bytes = _REQUIRED) -> bytes:
        return decode_bytes(name, self.value(name, default))

    def _typed(self, name: str, default: T, kind: type[Any], expected: str) -> Any | T:
        value = self.value(name, default)
        if value is not default and type(value) is not kind:
            raise ValueError(f'"{name}" must be {expected}')
        return value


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
