"""A class moves between a built component and the keeper, with instances under way."""

import pytest

from fake_runner.tests.build.conftest import shop_module, shop_wasm  # noqa: F401
from wkflow_runner import Component, Config, Runner
from wkflow_runner._engine.workflow import as_workflow
from wkflow_runner._testing.workers import WorkerInProcess, keeper_env

pytestmark = pytest.mark.release


@pytest.mark.parametrize("first", [0, 1])
def test_each_takes_over_from_the_other(keeper_wasm, shop_wasm, shop_module, first):  # noqa: F811
    places = [Component(shop_wasm), Component(keeper_wasm, env=keeper_env())]
    with Runner({"shop": places[first]}, clock="manual") as runner:
        WorkerInProcess(runner, {"shop": as_workflow(shop_module.shop)}, Config())
        shop = runner.client("shop")
        for id, input in {"saga": "saga", "flaky": "flaky 3", "parent": "family flaky 2"}.items():
            shop.start(id, input)
        for move in range(1, 4):
            runner.advance(500)
            runner.core.add_class("shop", places[(first + move) % 2])
        shop.send_event("saga", "rejected")
        runner.advance(20_000)
        assert [shop.status(id).output for id in ("flaky", "parent")] == [
            b"3",
            b'{"parent.0": "2"}',
        ]
        undone = [p.name for p in runner.history("shop", "saga").positions if p.kind == "undo"]
        assert (shop.status("saga").error, undone) == ("not approved", ["charge", *["reserve"] * 2])
