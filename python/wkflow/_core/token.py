"""What a bearer token may look like, for clients and servers alike (H1)."""

from __future__ import annotations

import re

ASCII_SPACE = " \t\n\v\f\r"
_VISIBLE_ASCII = re.compile(r"[!-~]*")


def checked_token(source: str, token: str) -> str:
    """The token without the space around it. An empty one is none. The error never repeats it."""
    token = token.strip(ASCII_SPACE)
    if not _VISIBLE_ASCII.fullmatch(token):
        raise ValueError(f"invalid {source}: it must be visible ASCII, with no spaces")
    return token
