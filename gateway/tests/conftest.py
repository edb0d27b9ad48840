import pytest

from conformance.drivers.wasm.host import load, through
from gateway.builder import build
from gateway.host.front import FrontHost
from gateway.host.server import serving
from gateway.tests.probe import ENV, Probe
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


@pytest.fixture(scope="session")
def component():
    return load(build())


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
    with serving(FrontHost(component, ENV, through(runner))) as url:
        yield url
