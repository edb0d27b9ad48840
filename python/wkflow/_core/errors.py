"""Errors and their exact messages (E1 to E9)."""

from __future__ import annotations

import re
from typing import Literal

from wkflow._core.call import Answer, CallError
from wkflow._core.text import printable
from wkflow._core.wire import Status

ErrorKind = Literal["unknown", "finished", "call", "refused"]

_MESSAGES = {
    "unknown": "no such workflow instance",
    "finished": "the workflow instance has finished",
    "refused": "refused ({status}): {detail}",
    "call": "{detail}",
}

_CALL_MESSAGES = {
    "invalid-address": "invalid address {address}: {detail}",
    "reentrant": "call to {address} would re-enter an actor already in this call chain",
    "too-large": "call to {address}: body too large",
    "timeout": "call to {address} timed out",
    "failed": "call to {address} failed: {detail}",
}

# Unicode's White_Space. A bare strip() would also take U+001C to U+001F.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MAX_SHOWN_ADDRESS_BYTES = 321


class WorkflowError(Exception):
    """An operation failed. There are four kinds, and there will never be a fifth.

    - ``"unknown"``: there is no such instance.
    - ``"finished"``: an event was sent to an instance that has finished.
    - ``"refused"``: any other answer; ``status`` is its status and ``detail`` its text.
    - ``"call"``: there was no answer; ``detail`` is the whole message.

    ``undelivered`` is true when the request cannot have reached the instance. After a call error
    without it, an event may or may not have been recorded.
    """

    def __init__(
        self,
        kind: ErrorKind,
        detail: str = "",
        status: int | None = None,
        *,
        undelivered: bool = False,
    ) -> None:
        if kind not in _MESSAGES:
            raise ValueError(f"kind must be one of {', '.join(_MESSAGES)}, not {kind!r}")
        super().__init__(kind, detail, status)
        self.kind = kind
        self.detail = detail
        self.status = status
        self.undelivered = undelivered

    def __str__(self) -> str:
        return _MESSAGES[self.kind].format(status=self.status, detail=self.detail)


class WaitTimeout(TimeoutError):
    """A wait reached its deadline. The instance is not affected."""

    def __init__(self, message: str, last_status: Status) -> None:
        super().__init__(message)
        self.last_status = last_status

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.last_status), self.__dict__


class WorkflowFailed(Exception):
    """There is no result, because the workflow failed or was cancelled."""

    def __init__(self, last_status: Status) -> None:
        super().__init__(last_status)
        self.last_status = last_status

    def __str__(self) -> str:
        if self.last_status.state == "cancelled":
            return "the workflow was cancelled"
        return f"the workflow failed: {self.last_status.error or 'no reason given'}"


def answer_error(answer: Answer) -> WorkflowError:
    """The error for an answer that is not a 200 (E1 to E3)."""
    if answer.status == 404:
        return WorkflowError("unknown")
    if answer.status == 409:
        return WorkflowError("finished")
    return WorkflowError("refused", answer_text(answer.body), answer.status)


def extension_error(answer: Answer, feature: str) -> WorkflowError:
    """`answer_error` for a route that the class may lack, where a 404 has two meanings (X6)."""
    if answer.status != 404 or answer.body == b"no such workflow instance\n":
        return answer_error(answer)
    if answer.body == b"not a workflow path\n":
        return WorkflowError("refused", f"the class does not support {feature}", 404)
    return WorkflowError("refused", answer_text(answer.body), 404)


def malformed_error(frame: Literal["status", "progress"]) -> WorkflowError:
    """The error for a 200 that does not hold its frame (E4, X5)."""
    return WorkflowError("refused", f"malformed {frame}", 200)


def call_error(address: str, cause: CallError) -> WorkflowError:
    """The error for a call with no answer (E5, E9)."""
    template = _CALL_MESSAGES.get(cause.kind, _CALL_MESSAGES["failed"])
    message = template.format(address=shown_address(address), detail=cause.detail)
    return WorkflowError("call", message, undelivered=cause.undelivered)


def wait_timeout(address: str, timeout: float, event: str | None, last: Status) -> WaitTimeout:
    """The error for a wait whose time ran out, with the reason if the instance is held."""
    goal = "finish" if event is None else f"wait for event {event!r}"
    state = printable(last.error or "") if last.is_held else last.state
    return WaitTimeout(f"{address} did not {goal} within {timeout:g} s: it is {state}", last)


def lossy(data: bytes) -> str:
    """Decode with one U+FFFD for each maximal invalid subpart (E6)."""
    return data.decode("utf-8", "replace")


def answer_text(body: bytes) -> str:
    """A body as it is shown in a message (E6)."""
    return lossy(body).strip(WHITE_SPACE)


def shown_address(address: str) -> str:
    """An address, valid or not, as it is shown in a message (E7)."""
    head = address[:_MAX_SHOWN_ADDRESS_BYTES].encode("utf-8", "surrogatepass")
    return cut(_CONTROL.sub("\ufffd", lossy(head)), _MAX_SHOWN_ADDRESS_BYTES)


def cut(text: str, max_bytes: int) -> str:
    """The longest start of ``text`` that takes at most ``max_bytes`` in UTF-8."""
    return text[:max_bytes].encode("utf-8")[:max_bytes].decode("utf-8", "ignore")
