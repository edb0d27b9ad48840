import contextlib

import httpx
import pytest

from fake_runner.tests.flows import echo
from fake_runner.tests.http.wire import Wire
from wkflow import Client
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


@pytest.fixture
def runner():
    with Runner({"orders": Orders(), "echo": echo}, clock="manual") as runner:
        yield runner


@pytest.fixture
def server(runner):
    return runner.serve()


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, transport=httpx.HTTPTransport(verify=False)) as client:
        yield client


@pytest.fixture
def orders(server):
    with Client("orders", url=server.url, retries=0) as client:
        yield client


@pytest.fixture
def connect(server):
    """Opens bare connections to the server, or to another of the test's own."""
    with contextlib.ExitStack() as stack:
        yield lambda to=server: stack.enter_context(contextlib.closing(Wire(to.port)))
