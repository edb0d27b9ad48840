"""Delivering what parents and children tell each other.

An actor is blocked while it makes a call. A child that told its parent of its end while the parent
was cancelling it would wait for the parent, and the parent for it, until the host's timeout. So
each only commits a message to its outbox, and a relay makes the call. Any may be delivered twice.
"""

from __future__ import annotations

from collections.abc import Callable

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Headers, Message, Response
from wkflow_runner._engine.times import later
from wkflow_runner._instance.records import OutboxMessage

Call = Callable[[Address, Message], Response]

UNKNOWN = Response(404, b"no such workflow instance\n")
FINISHED = Response(409, b"the workflow instance has finished\n")

# With one of these headers, a call is meant only for the child that has this event, or for the run
# that has this id. Any other instance under that address answers `UNKNOWN`.
CHILD_HEADER = "wkflow-child"
RUN_HEADER = "wkflow-run"

_TOO_LARGE = b"failed\nits outcome is too large to reach its parent"
_FIRST_PAUSE_MS = 100
LONGEST_PAUSE_MS = 60_000
_POLLS_BETWEEN_LOOKS_AT_THE_PARENT = 4


def tell(
    parent: Address, event: str, state: str, output: bytes | None, error: str | None, now: int
) -> OutboxMessage:
    """The message that brings a child's outcome to its parent."""
    payload = b"%b\n%b" % (state.encode(), output or (error or "").encode())
    return OutboxMessage("tell", parent, now, event, payload)


def deliver(message: OutboxMessage, call: Call, now: Callable[[], int]) -> OutboxMessage | None:
    """Give what is left to do: nothing, the same message after a pause, or another one at once."""
    try:
        left = _poll(message, call, now) if message.action == "watch" else _send(message, call)
    except (CallError, wire.MalformedFrame):
        left = message
    if left is not message:
        return left
    pause_ms = min(_FIRST_PAUSE_MS << min(message.tries, 32), LONGEST_PAUSE_MS)
    return message._replace(tries=message.tries + 1, due_at=later(now(), pause_ms))


def _send(message: OutboxMessage, call: Call) -> OutboxMessage | None:
    if message.action == "cancel":
        sent = Message(*wire.CANCEL, headers=_header(CHILD_HEADER, message.event))
    elif message.action == "tell":
        sent = Message(*wire.event_route(message.event.encode()), message.payload)
    else:
        sent = Message("POST", message.event, message.payload)
    try:
        response = call(message.target, sent)
    except CallError as error:
        if error.kind != "too-large":
            raise
        response = Response(413)
    if response.status == 413 and message.action == "tell" and message.payload != _TOO_LARGE:
        return message._replace(payload=_TOO_LARGE)
    # A host's own refusal can come back as if it were the actor's, and only its body tells.
    is_delivered = response.status == 200 or _is(response, UNKNOWN) or _is(response, FINISHED)
    return None if is_delivered else message


def _poll(message: OutboxMessage, call: Call, now: Callable[[], int]) -> OutboxMessage | None:
    parent, event = message.parent, message.event
    assert parent is not None
    only_that_child = _header(CHILD_HEADER, message.run_id and event)
    response = call(message.target, Message(*wire.STATUS, headers=only_that_child))
    if _is(response, UNKNOWN):
        return tell(parent, event, "unknown", None, "it is no longer kept", now())
    if response.status == 200 and (status := wire.decode_status(response.body)).is_finished:
        return tell(parent, event, status.state, status.output, status.error, now())
    # A detached child may never end, and there may be nobody left to tell.
    if (message.tries + 1) % _POLLS_BETWEEN_LOOKS_AT_THE_PARENT == 0:
        response = call(parent, Message(*wire.STATUS, headers=_header(RUN_HEADER, message.run_id)))
        if _is(response, UNKNOWN):
            return None
    return message


def _header(name: str, value: str | None) -> Headers:
    return ((name, value),) if value else ()


def _is(response: Response, answer: Response) -> bool:
    return (response.status, response.body) == (answer.status, answer.body)
