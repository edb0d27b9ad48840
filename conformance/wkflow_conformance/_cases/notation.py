"""How cases write bytes, and how reports show them.

A string is its UTF-8, except that ``<e2 82>`` is bytes in hex and ``<256*ab>`` repeats what follows
the star. In an expected value, ``<...>`` stands for anything.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

import attrs

STUB_KEYS = frozenset({"complete", "on_timeout", "on_payload"})
"""An instruction with one of these is written as in any stub, not in this notation."""

_HEX = r"<([0-9a-f]{2}(?: ?[0-9a-f]{2})*)>"
_MARKUP = re.compile(rf"{_HEX}|<(\d{{1,8}})\*((?:<[^<>]*>|[^<>])+)>")
_ANYTHING = "<...>"
_BINARY = r"\x00-\x08\x0b\x0c\x0e-\x1f\udc80-\udcff"  # Surrogates stand for stray bytes.
_WOULD_OPEN_MARKUP = r"<(?=[0-9a-f]{2}|[\d.])"
_SPECIAL = re.compile(
    rf"([^<>{_BINARY}])\1{{15,}}|[{_BINARY}][\t\n\r{_BINARY}]*|{_WOULD_OPEN_MARKUP}"
)
_LONGEST_SHOWN_BYTES = 2000
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def to_bytes(text: str) -> bytes:
    parts, end = [], 0
    for markup in _MARKUP.finditer(text):
        hex, times, repeated = markup.groups()
        parts.append(text[end : markup.start()].encode())
        parts.append(bytes.fromhex(hex) if hex else to_bytes(repeated) * int(times))
        end = markup.end()
    return b"".join(filter(None, [*parts, text[end:].encode()]))  # One part is not copied.


def most_bytes(text: str) -> int:
    """A bound on the bytes that `to_bytes` makes, found without making them."""
    repeats = (markup.groups() for markup in _MARKUP.finditer(text) if markup[2])
    size = len(text.encode())
    return size + sum(max(1, int(times)) * most_bytes(part) for _, times, part in repeats)


def from_bytes(data: bytes) -> str:
    """The inverse of `to_bytes`."""

    def markup(special: re.Match[str]) -> str:
        if special[1]:
            return f"<{len(special[0])}*{special[1]}>"
        return f"<{special[0].encode('utf-8', 'surrogateescape').hex()}>"

    return _SPECIAL.sub(markup, data.decode("utf-8", "surrogateescape"))


@attrs.frozen
class Pattern:
    """Expected bytes with gaps, each of which anything may fill."""

    pieces: tuple[bytes, ...]

    def __contains__(self, data: object) -> bool:
        expression = b".*".join(re.escape(piece) for piece in self.pieces)
        return isinstance(data, bytes) and re.fullmatch(expression, data, re.DOTALL) is not None


@attrs.frozen
class Between:
    """An expected number, anywhere from ``low`` to ``high``."""

    low: int
    high: int

    def __contains__(self, number: object) -> bool:
        return isinstance(number, int) and self.low <= number <= self.high


def expected_bytes(text: str) -> bytes | Pattern:
    pieces = tuple(to_bytes(piece) for piece in text.split(_ANYTHING))
    return pieces[0] if len(pieces) == 1 else Pattern(pieces)


def fits(expected: object, actual: object) -> bool:
    return actual in expected if isinstance(expected, Pattern | Between) else actual == expected


def show(value: object) -> str:
    """A value as a case would write it, in TOML that is safe on a terminal."""
    match value:
        case None:
            return "none"
        case bool():
            return str(value).lower()
        case int():
            return str(value) if value < 2**63 else f'"{value}"'
        case Between(low, high):
            return show(low if low == high else [low, high])
        case Pattern(pieces):
            return show(_ANYTHING.join(from_bytes(piece) for piece in pieces))
        case bytes() if len(value) > _LONGEST_SHOWN_BYTES:
            return f"{show(value[:100])}... ({len(value):,} bytes) ...{show(value[-20:])}"
        case bytes():
            return show(from_bytes(value))
        case Mapping():
            return f"{{ {', '.join(f'{key} = {show(item)}' for key, item in value.items())} }}"
        case list() | tuple():
            return f"[{', '.join(show(item) for item in value)}]"
    return f'"{"".join(_escape(character) for character in str(value))}"'


def show_body(body: bytes) -> str:
    """A body as the end of a line of a trace. An empty one adds nothing."""
    return f" {show(body)}" if body else ""


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable() and character != "\ufffd":
        return character
    return f"\\u{ord(character):04X}" if character <= "\uffff" else f"\\U{ord(character):08X}"
