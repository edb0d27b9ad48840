import pytest

from gateway.tests.probe import ENV, Probe
from wkflow_runner import Component, Runner
from wkflow_runner._build import build_gateway
from wkflow_runner.orders import Orders


@pytest.fixture(scope="session")
def component():
    return build_gateway()


@pytest.fixture
def probe(component):
    return Probe(component)


@pytest.fixture
def runner():
    """Serves `ledger` too, which the gateway must not let through."""
    with Runner({"orders": Orders(), "ledger": Orders()}) as runner:
        yield runner


@pytest.fixture
def url(component, runner):
    """The component behind a loopback port, with the runner behind it."""
    return runner.serve(front=Component(component, env=ENV)).url
