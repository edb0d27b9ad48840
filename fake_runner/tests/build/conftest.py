import importlib
import sys
import time
from pathlib import Path

import pytest

from wkflow_runner import Component
from wkflow_runner._build import build_workflow
from wkflow_runner._wasm import wasi_system
from wkflow_runner._wasm.limits import FUEL_PER_MS

SAMPLE = Path(__file__).with_name("sample")
ADD_STEPS = """WITH RECURSIVE numbers (n) AS (SELECT 0 UNION SELECT n + 1 FROM numbers LIMIT ?)
    INSERT OR REPLACE INTO wkflow_positions
    SELECT 1, n, 'step', 'step-' || n, 'done', 0, 0, NULL, 1, 0, NULL, NULL, '"a result"'
    FROM numbers"""


@pytest.fixture(scope="session")
def shop_module():
    sys.path.append(str(SAMPLE))
    yield importlib.import_module("built_shop")
    sys.path.remove(str(SAMPLE))


@pytest.fixture(scope="session")
def shop_wasm(shop_module):
    return build_workflow("built_shop", "shop")


@pytest.fixture
def hosting(workflow_runner, shop_wasm):
    """Serve the built sample as the class "shop", and give the runner and a client."""

    def make(env=None, others=None, **options):
        classes = {"shop": Component(shop_wasm, env=env or {}), **(others or {})}
        runner = workflow_runner(classes, **options)
        return runner, runner.client("shop")

    return make


@pytest.fixture
def unhurried(monkeypatch):
    """On a busy machine a guest's stopwatch runs fast, and each event would make only one step."""
    start = time.monotonic() + 1e6
    monkeypatch.setattr(wasi_system, "monotonic", lambda: start + time.process_time())


def spent_ms(runner, id="a"):
    """A list that gets the CPU time of each later event of that instance."""
    spent = []
    runner.core.components.classes["shop"].on_event = lambda of, _, fuel: (
        of == id and spent.append(fuel / FUEL_PER_MS)
    )
    return spent
