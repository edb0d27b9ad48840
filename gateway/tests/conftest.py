import pytest

from conformance.drivers.wasm.host import load
from gateway.builder import build
from gateway.tests.probe import Probe


@pytest.fixture(scope="session")
def component():
    return load(build())


@pytest.fixture
def probe(component):
    return Probe(component)
