import pytest

from wkflow_runner._build import build_keeper


@pytest.fixture(scope="session")
def keeper_wasm():
    return build_keeper()
