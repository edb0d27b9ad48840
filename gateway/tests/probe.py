"""The built component between a caller and an actor that the test controls."""

import contextlib

from conformance.drivers.wasm.host import Reply, guest
from wkflow._core.call import Message

TOKEN = "s3cret-Token"
ENV = {"WKFLOW_TOKEN": TOKEN, "WKFLOW_CLASSES": "orders,refunds"}
AUTHORIZATION = ("authorization", f"Bearer {TOKEN}".encode())

ROUTES = "/wasmkeep-workflow/v1"
ORDER = f"/call/orders/o-1{ROUTES}"


class Probe:
    """Keeps the calls that the component makes, and gives each the same outcome."""

    def __init__(self, component, env=ENV):
        self.calls = []
        self.outcome = Reply(200, [], b"the answer")
        self._component, self._env = component, env

    def send(self, method="POST", target=f"{ORDER}/start", headers=(AUTHORIZATION,), body=()):
        """``body`` gives pieces of at most 64 KiB, each when the component asks for more."""
        pairs = tuple((n.lower(), v.decode("utf-8", "surrogateescape")) for n, v in headers)
        pieces = filter(None, body)
        with contextlib.closing(guest(self._component, self._call, env=self._env)) as front:
            return front.handle(Message(method, target, b"", pairs), lambda _: next(pieces, b""))

    def _call(self, call):
        self.calls.append(call)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


def marks(response):
    """The headers by which a client decides what a response is, and whether to resend."""
    return [
        (name, value)
        for name, value in response.headers
        if name.startswith("wkflow-") or name == "retry-after"
    ]


def unreadable():
    """A body that fails the test if the component asks for any of it."""
    raise AssertionError("the body was read")
    yield
