import asyncio
import os
import time

import pytest

import wkflow
from python.tests.scripted import Script, Server


class Blocking:
    """An AsyncClient behind Client's interface, so that one test serves both."""

    def __init__(self, loop, class_name, transport=None, **options):
        class Awaited:
            async def call(self, request):
                return transport.call(request)

        self._loop = loop
        self._client = wkflow.AsyncClient(class_name, transport=transport and Awaited(), **options)

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *args, **kwargs: self._loop.run_until_complete(method(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def make_client(request):
    if request.param == "sync":
        yield wkflow.Client
        return
    loop = asyncio.new_event_loop()
    yield lambda *args, **options: Blocking(loop, *args, **options)
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@pytest.fixture
def scripted(make_client):
    """Make a client of `orders`, and the script that its transport answers from."""

    def make(*entries, **options):
        script = Script(*entries)
        return make_client("orders", transport=script, **options), script

    return make


@pytest.fixture
def serve():
    servers = []

    def start(*entries, **options):
        servers.append(Server(*entries, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def served(make_client, serve):
    """Make a client of `orders`, and the scripted server that it calls."""

    def make(*entries, **options):
        server = serve(*entries)
        return make_client("orders", url=server.url, **options), server

    return make


class Clock:
    def __init__(self):
        self.now = 0.0
        self.sleeps = []

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.now += seconds

    async def async_sleep(self, seconds):
        self.sleep(seconds)


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when the client sleeps."""
    clock = Clock()
    monkeypatch.setattr("wkflow._core.clock.monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    monkeypatch.setattr(asyncio, "sleep", clock.async_sleep)
    return clock


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    """Only a proxy that a test sets up may be used."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
