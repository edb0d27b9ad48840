"""Addresses and limits (A1 to A5), checked before anything is sent."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from wkflow._core.call import CallError

MAX_ID_BYTES = 256
MAX_BODY_BYTES = 16_777_216
MAX_EVENT_NAME_BYTES = 31_727

_CLASS = re.compile(r"[a-z][a-z0-9-]{0,63}")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SLASH_OR_CONTROL = re.compile(r"[/\x00-\x1f\x7f-\x9f]")


class Address(NamedTuple):
    class_name: str
    id: str

    @classmethod
    def split(cls, text: str) -> Address:
        """The two parts of ``class/id``, which `check_address` may yet refuse."""
        class_name, _, id = text.partition("/")
        return cls(class_name, id)

    def __str__(self) -> str:
        return f"{self.class_name}/{self.id}"


@functools.lru_cache(maxsize=1024)  # An instance is called many times in a row.
def check_address(class_name: str, id: str) -> None:
    """Raise ``invalid-address`` for the first of A1 to A4 that is broken."""
    if not _CLASS.fullmatch(class_name):
        problem = "class must match [a-z][a-z0-9-]{0,63}"
    elif not 1 <= len(id.encode("utf-8", "surrogatepass")) <= MAX_ID_BYTES:
        problem = "name must be 1 to 256 bytes"
    elif _SURROGATE.search(id):
        problem = "name must be UTF-8"
    elif id in (".", ".."):
        problem = "name must not be . or .."
    elif _SLASH_OR_CONTROL.search(id):
        problem = "name must not contain / or control characters"
    else:
        return
    raise CallError("invalid-address", f"invalid actor address: {problem}")


def check_sizes(body: bytes, event_name: bytes = b"") -> None:
    """Raise ``too-large`` for a request that breaks A5."""
    if len(body) > MAX_BODY_BYTES or len(event_name) > MAX_EVENT_NAME_BYTES:
        raise CallError("too-large", undelivered=True)
