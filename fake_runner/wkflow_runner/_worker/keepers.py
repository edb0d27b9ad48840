"""Asking keepers, through the gateway."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Callable
from typing import Any

from wkflow import Request, Transport
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.errors import answer_text
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._records import parts, workers
from wkflow_runner._records.packing import unpack

_TIMEOUT_S = 30
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0

_chance = random.SystemRandom()  # A workflow may seed the usual one.


class Keepers:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def ask(self, address: Address, question: str, *values: object) -> Any:
        """Once. Raises `CallError`, which is transient if asking again may help."""

        def post(query: str, body: bytes) -> Response:
            path, deadline = f"{workers.ROUTES}{question}{query}", time.monotonic() + _TIMEOUT_S
            answer = self._transport.call(Request(str(address), "POST", path, body, deadline))
            return Response(answer.status, answer.body)

        response = parts.ask(post, values)
        if response.status == 200:
            return unpack(response.body)
        text = answer_text(response.body)
        # Only these two come from a component that is no keeper. A host's own may pass.
        if text == "not a workflow path" or text.endswith("are reserved"):
            raise CallError("failed", "the class is not served by a keeper", transient=False)
        raise CallError("failed", f"refused ({response.status}): {text}")

    def insist(self, address: Address, ask: Callable[[], Any]) -> Any:
        """Try for as long as the gateway or the keeper is away."""
        for tries in itertools.count():
            try:
                return ask()
            except CallError as error:
                if not error.transient:
                    raise
                if not tries:
                    who, why = escape_for_log(str(address)), escape_for_log(str(error))
                    log.warning("%s: its keeper does not answer (%s); trying on", who, why)
            pause_s = min(_FIRST_PAUSE_S * 2 ** min(tries, 16), _LONGEST_PAUSE_S)
            time.sleep(_chance.uniform(pause_s / 2, pause_s))
        raise AssertionError("unreachable")

    def call(self, own_class: str, address: Address, message: Message) -> Response:
        """Call any actor, at most once, as an actor of the worker's class would."""
        match self.ask(_any_caller(own_class), "call", str(address), *message):
            case [status, body, headers]:
                return Response(status, body, tuple((name, value) for name, value in headers))
            case [kind, detail]:
                raise CallError(kind, detail)
        raise CallError("failed", "the keeper's answer is malformed")

    def check(self, class_name: str) -> None:
        """Raise `CallError` unless this worker can serve the class."""
        version = self.ask(_any_caller(class_name), "version")
        if version != workers.VERSION:
            raise CallError("failed", "its keeper is of another release: build and deploy it again")


def _any_caller(class_name: str) -> Address:
    return Address(class_name, f"{workers.CALLER}{_chance.randrange(workers.CALLERS)}")
