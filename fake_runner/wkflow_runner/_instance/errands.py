"""What parents and children tell each other.

An actor is blocked while it makes a call. A child that told its parent of its end while the parent
was cancelling it would wait for the parent, and the parent for it, until the host's timeout. So
each only leaves an `Errand` with its store, and a third party makes the call. All may be repeated.
"""

from __future__ import annotations

from collections.abc import Callable

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._instance.records import Errand

Call = Callable[[Address, Message], Response]

_FIRST_PAUSE_MS = 100
_LONGEST_PAUSE_MS = 60_000
_TRIES_BETWEEN_LOOKS_AT_THE_PARENT = 16
_STATUS = Message(*wire.STATUS)


def tell(
    parent: Address, event: str, state: str, output: bytes | None, error: str | None
) -> Errand:
    """The errand that brings a child's outcome to its parent."""
    payload = b"%b\n%b" % (state.encode(), output or (error or "").encode())
    return Errand("tell", parent, event, payload)


def pause_ms(tries: int) -> int:
    """The wait after that many tries."""
    return min(_FIRST_PAUSE_MS << min(tries - 1, 32), _LONGEST_PAUSE_MS)


def run_errand(errand: Errand, tries: int, call: Call) -> Errand | None:
    """Give what is left to do: nothing, the same errand after a pause, or another one at once."""
    try:
        if errand.action == "watch":
            return _watch(errand, tries, call)
        is_cancel = errand.action == "cancel"
        route = wire.CANCEL if is_cancel else wire.event_route(errand.event.encode())
        status = call(errand.target, Message(*route, errand.payload)).status
    except (CallError, wire.MalformedFrame):
        return errand
    return errand if status == 429 or status >= 500 else None


def _watch(errand: Errand, tries: int, call: Call) -> Errand | None:
    parent = errand.parent
    assert parent is not None
    response = call(errand.target, _STATUS)
    if response.status == 404:
        return tell(parent, errand.event, "failed", None, "no such workflow instance")
    if response.status == 200 and (status := wire.decode_status(response.body)).is_finished:
        return tell(parent, errand.event, status.state, status.output, status.error)
    # A detached child may never end, and there may be nobody left to tell.
    if tries and tries % _TRIES_BETWEEN_LOOKS_AT_THE_PARENT == 0:
        response = call(parent, _STATUS)
        if response.status == 404 or wire.decode_status(response.body).is_finished:
            return None
    return errand
