"""Noticing bytes that follow a response, which would pass for the next one (H5). No I/O.

httpcore drops an idle connection whose stream says that it is readable. The socket alone cannot
say so of bytes that are already in the parser's buffer, or in the TLS layer's.
"""

from __future__ import annotations

import ssl
from typing import Any, cast


class Surplus:
    """What one stream has read and nobody has asked for."""

    def __init__(self) -> None:
        self._held = b""
        self._undecrypted = ssl.MemoryBIO()

    def __bool__(self) -> bool:
        return bool(self._held or self._undecrypted.pending)

    def hold_last(self, data: bytes) -> bytes:
        """Keep the last byte from the parser, which asks for it only if it is the response's."""
        if len(data) < 2:
            return data
        self._held = data[-1:]
        return data[:-1]

    def release(self) -> bytes:
        held, self._held = self._held, b""
        return held

    def watching(self, context: ssl.SSLContext) -> ssl.SSLContext:
        """``context``, such that what it has yet to decrypt counts as surplus."""
        return cast("ssl.SSLContext", _WatchedContext(context, self))


class _WatchedContext:
    def __init__(self, context: ssl.SSLContext, surplus: Surplus) -> None:
        self._context = context
        self._surplus = surplus

    def wrap_bio(self, incoming: ssl.MemoryBIO, *args: Any, **options: Any) -> ssl.SSLObject:
        self._surplus._undecrypted = incoming
        return self._context.wrap_bio(incoming, *args, **options)

    def __getattr__(self, name: str) -> Any:
        # wrap_socket needs no watching: it leaves each record on the socket until it is read.
        return getattr(self._context, name)
