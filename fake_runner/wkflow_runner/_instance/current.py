"""``current``: what a running step may ask."""

from __future__ import annotations

from typing import cast

from wkflow import Answer, Client, Request
from wkflow._core import arguments
from wkflow._core.address import Address
from wkflow._core.call import Message
from wkflow_runner._engine.attempts import Attempt, running
from wkflow_runner._instance.runs import RunHost
from wkflow_runner._instance.seams import InstanceHost


class Current:
    """The step that is running. It is the same on the fake runner and inside a component."""

    def key(self) -> str:
        """The step's key: the same on every attempt, so it serves as an idempotency key."""
        return _attempt().key

    def attempt(self) -> int:
        """Which attempt this is, from 1."""
        return _attempt().number

    def env(self, name: str) -> str | None:
        """A value of the class's environment."""
        return _host().env(arguments.text("name", name))

    def client(self, class_name: str) -> Client:
        """A client for the workflows of a class that is served beside this one."""
        return Client(class_name, transport=_Transport(_host()))

    def call(self, address: str, method: str, path: str, body: arguments.Body = b"") -> Answer:
        """Call the actor ``class/name`` and give its answer, or raise `wkflow.CallError`."""
        method, path = arguments.text("method", method), arguments.text("path", path)
        message = Message(method, path, arguments.body("body", body))
        return _call(_host(), arguments.text("address", address), message)


class _Transport:
    """The host's own deadline applies."""

    def __init__(self, host: InstanceHost) -> None:
        self._host = host

    def call(self, request: Request) -> Answer:
        message = Message(request.method, request.path, request.body)
        return _call(self._host, request.address, message)


def _call(host: InstanceHost, address: str, message: Message) -> Answer:
    response = host.call(Address.split(address), message)
    return Answer(response.status, response.body)


def _attempt() -> Attempt:
    attempt = running.get()
    if attempt is None:
        raise RuntimeError(
            "current is for a step's function: what it gives can differ on replay, so the workflow "
            "function must get it through a step"
        )
    return attempt


def _host() -> InstanceHost:
    return cast("RunHost", _attempt().host).host


current = Current()
