"""A host's answers, written out from the protocol."""

import itertools

from conformance.drivers.wasm.host import Call, Reply
from wkflow import CallError
from wkflow._core.call import Message

LANGUAGES = ("python", "c", "zig")

# Waiting, wake_at 42, names `approved` and `paid`, 3 positions.
WAITING = Reply(
    200,
    [],
    bytes.fromhex(
        "0000000777616974696e67000000000000002a0000000d617070726f7665640a70616964"
        "000000000000000000000000000000000000000000000003"
    ),
)
CANCELLED = Reply(200, [], b"\0\0\0\x09cancelled" + bytes(36))
ACCEPTED = Reply(200, [], b"")

# Each call error to orders/o-1, with its message (E5) and whether it is undelivered (E9).
CALL_ERRORS = {
    "invalid-address": ("invalid address orders/o-1: pas là", True),
    "reentrant": ("call to orders/o-1 would re-enter an actor already in this call chain", True),
    "too-large": ("call to orders/o-1: body too large", False),
    "timeout": ("call to orders/o-1 timed out", False),
    "failed": ("call to orders/o-1 failed: pas là", False),
}
DETAIL = "pas là"


def post(actor, path, text=""):
    """The status and text with which an example actor answers."""
    response = actor.handle(Message("POST", path, text.encode()))
    return response.status, response.body.decode()


class Script:
    """Gives its outcomes in order, the last for ever, and keeps the calls that it got."""

    def __init__(self, *outcomes: Reply | CallError) -> None:
        self._outcomes = itertools.chain(outcomes, itertools.repeat(outcomes[-1]))
        self.calls: list[Call] = []

    def __call__(self, call: Call) -> Reply:
        self.calls.append(call)
        outcome = next(self._outcomes)
        if isinstance(outcome, CallError):
            raise outcome.with_traceback(None)
        return outcome
