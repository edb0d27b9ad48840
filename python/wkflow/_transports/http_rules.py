"""The call over HTTP (H1 to H8), without I/O: what to ask, what an answer means, when to retry."""

from __future__ import annotations

import random
import time
from collections.abc import Iterable
from typing import get_args
from urllib.parse import quote

from wkflow import _errors, _wire
from wkflow._address import MAX_BODY_BYTES
from wkflow._transport import Answer, CallError, CallErrorKind, Request

_CALL_ERROR_KINDS: dict[str, CallErrorKind] = {kind: kind for kind in get_args(CallErrorKind)}

# What an answer that is not the instance's (H4) says by its status.
_STRANGER_TURNED_IT_AWAY = frozenset({400, 401, 403, 404, 405, 413, 414, 431})  # E9
_STRANGER_MAY_RECOVER = frozenset({429, 502, 503, 504})  # H7b
_MAX_STRANGER_TEXT_BYTES = 200

_SAFE_TO_REPEAT = frozenset({_wire.START, _wire.STATUS, _wire.CANCEL})
_FIRST_BACKOFF_S = 0.05
_LONGEST_BACKOFF_S = 2.0
_LONGEST_RETRY_AFTER_S = 2**63 - 1
_LONGEST_PAUSE_S = 2**31 - 1  # Any more may overflow time.sleep.

# Not the global generator: a program may have seeded it, and forked children share its state.
_jitter = random.SystemRandom()


def call_target(request: Request) -> str:
    """What follows the base URL (H1)."""
    class_name, _, id = request.address.partition("/")
    return f"/call/{quote(class_name, safe='')}/{quote(id, safe='')}{request.path}"


def retry_after_seconds(value: str | None) -> int | None:
    """Read ``Retry-After``. Only the form in seconds counts."""
    if value is None or not (value.isascii() and value.isdigit()):
        return None
    return min(int(value.lstrip("0")[:20] or "0"), _LONGEST_RETRY_AFTER_S)


class Response:
    """An HTTP response as it arrives. It raises ``too-large`` as soon as it breaks A5 (H5)."""

    def __init__(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        self._status = status
        self._headers: dict[bytes, str] = {}
        for name, value in headers:
            self._headers.setdefault(name.lower(), value.decode("latin-1"))
        self._body = bytearray()
        if int(self._headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            raise CallError("too-large")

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
            return CallError(_CALL_ERROR_KINDS.get(kind, "failed"), _errors.lossy(body))
        if self._headers.get(b"wkflow-relayed") == "1":  # H2
            return Answer(self._status, body, self.retry_after)
        text = _errors.cut(_errors.answer_text(body), _MAX_STRANGER_TEXT_BYTES)
        return CallError(  # H4
            "failed",
            f"HTTP {self._status}: {text}",
            undelivered=self._status in _STRANGER_TURNED_IT_AWAY,
            transient=self._status in _STRANGER_MAY_RECOVER,
        )


class Attempts:
    """The attempts at one call: whether there is another, and after how long (H6 to H8).

    ==========================================  ======================  =====
    An attempt ended with                       Start, status, cancel   Event
    ==========================================  ======================  =====
    no connection                               again                   again
    the host's 429 or 503 with ``Retry-After``  again                   again
    any other transient call error              again                   stop
    anything else                               stop                    stop
    ==========================================  ======================  =====
    """

    def __init__(self, request: Request, retries: int) -> None:
        self._deadline = request.deadline
        self._safe_to_repeat = (request.method, request.path) in _SAFE_TO_REPEAT
        self._retries_left = retries
        self._backoff = _FIRST_BACKOFF_S
        self._undelivered = True

    def after(self, result: Response | CallError) -> Answer | float:
        """Return the final answer, or the seconds before the next attempt; or raise the error."""
        if isinstance(result, Response):
            outcome, retry_after = result.meaning(), result.retry_after
        else:
            outcome, retry_after = result, None

        if isinstance(outcome, Answer):
            self._undelivered = False
            again = outcome.nothing_ran
        else:
            self._undelivered &= outcome.undelivered
            again = outcome.transient and (outcome.undelivered or self._safe_to_repeat)

        if again and self._retries_left > 0:
            pause = max(_jitter.uniform(self._backoff / 2, self._backoff), retry_after or 0)
            if time.monotonic() + pause < self._deadline:
                self._retries_left -= 1
                self._backoff = min(self._backoff * 2, _LONGEST_BACKOFF_S)
                return min(pause, _LONGEST_PAUSE_S)

        if isinstance(outcome, Answer):
            return outcome
        outcome.undelivered = self._undelivered  # E9 speaks of every attempt, not of the last.
        raise outcome
