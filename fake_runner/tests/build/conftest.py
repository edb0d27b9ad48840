import importlib
import sys
from pathlib import Path

import pytest

from wkflow_runner import Component, Runner
from wkflow_runner._build import build_workflow

SAMPLE = Path(__file__).with_name("sample")


@pytest.fixture(scope="session")
def shop_module():
    sys.path.append(str(SAMPLE))
    yield importlib.import_module("built_shop")
    sys.path.remove(str(SAMPLE))


@pytest.fixture(scope="session")
def shop_wasm(shop_module):
    return build_workflow("built_shop", "shop")


@pytest.fixture
def hosting(shop_wasm):
    """Serve the built sample as the class "shop", and give the runner and a client."""
    runners = []

    def make(env=None, others=None, clock="manual", **options):
        classes = {"shop": Component(shop_wasm, env=env or {}), **(others or {})}
        runners.append(Runner(classes, clock=clock, **options))
        return runners[-1], runners[-1].client("shop")

    yield make
    for runner in runners:
        runner.close()
