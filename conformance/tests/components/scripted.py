"""A host's answers, written out from the protocol."""

import itertools

from conformance.drivers.wasm.host import Call, Reply
from python.tests.frames import frame
from wkflow import CallError
from wkflow._core.call import Message

LANGUAGES = ("python", "c", "zig")

WAITING = Reply(200, [], frame(b"waiting", 42, b"approved\npaid", positions=3))
CANCELLED = Reply(200, [], frame(b"cancelled"))
ACCEPTED = Reply(200, [], b"")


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
