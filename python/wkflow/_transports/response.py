"""An HTTP response as it arrives, and what it means (H2 to H5). No I/O."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

from wkflow._core import errors
from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.call import Answer, CallError, CallErrorKind

_CALL_ERROR_KINDS: dict[str, CallErrorKind] = {kind: kind for kind in get_args(CallErrorKind)}

# What an answer that is not the instance's (H4) says by its status.
_STRANGER_TURNED_IT_AWAY = frozenset({400, 401, 403, 404, 405, 413, 414, 431})  # E9
_STRANGER_MAY_RECOVER = frozenset({429, 502, 503, 504})  # H7b
_MAX_STRANGER_TEXT_BYTES = 200

_LONGEST_RETRY_AFTER_S = 2**63 - 1


def retry_after_seconds(value: str | None) -> int | None:
    """Read ``Retry-After``. Only the form in seconds counts."""
    if value is None or not (value.isascii() and value.isdigit()):
        return None
    return min(int(value.lstrip("0")[:20] or "0"), _LONGEST_RETRY_AFTER_S)


class Response:
    """An HTTP response as it arrives. It raises ``too-large`` as soon as it breaks A5 (H5)."""

    def __init__(self, status: int, headers: Iterable[tuple[bytes, bytes]], token: str) -> None:
        self._status = status
        self._token = token
        self._headers: dict[bytes, str] = {}
        for name, value in headers:
            self._headers.setdefault(name.lower(), value.decode("latin-1"))
        self._body = bytearray()

    def add(self, chunk: bytes) -> None:
        if len(self._body) + len(chunk) > MAX_BODY_BYTES:
            raise CallError("too-large")
        self._body += chunk

    @property
    def retry_after(self) -> int | None:
        return retry_after_seconds(self._headers.get(b"retry-after"))

    def meaning(self) -> Answer | CallError:
        body = bytes(self._body)
        if (kind := self._headers.get(b"wkflow-call-error")) is not None:  # H3
            return CallError(_CALL_ERROR_KINDS.get(kind, "failed"), errors.lossy(body))
        if self._headers.get(b"wkflow-relayed") == "1":  # H2
            return Answer(self._status, body, self.retry_after)
        # An error page may quote the request (H1).
        masked = body.replace(self._token.encode(), b"*" * len(self._token))
        text = errors.cut(errors.answer_text(masked), _MAX_STRANGER_TEXT_BYTES)
        return CallError(  # H4
            "failed",
            f"HTTP {self._status}: {text}",
            undelivered=self._status in _STRANGER_TURNED_IT_AWAY,
            transient=self._status in _STRANGER_MAY_RECOVER,
        )
