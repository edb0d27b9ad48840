"""A class that is a component: its instances and timelines show, and it cannot be forked."""

from playwright.sync_api import expect

from examples.actors.build import example
from fake_runner.tests.build.conftest import shop_module, shop_wasm  # noqa: F401
from fake_runner.tests.inspector.driving import click, follow, pick, settled
from wkflow_runner import Component, Runner


def test_an_order_in_javascript_is_listed_followed_and_approved(page):
    with Runner({"orders": Component(example("orders"))}, clock="manual") as runner:
        runner.client("orders").start("a", "item=lamp")
        url = runner.serve().url
        page.goto(url)
        follow(page, "waiting 1")
        pick(page, "a")
        timeline = page.locator("#timeline")
        expect(timeline).to_contain_text("reserve:lamp#1")
        expect(timeline).to_contain_text("wakes 2026-01-01 00:00:01 UTC, in 1 s")

        click(page, "To next wake-up")
        settled(page)
        expect(page.get_by_label("Event name")).to_have_value("approved")
        page.get_by_label("Payload").fill("by Zoë")
        click(page, "Send event")
        expect(timeline).to_contain_text("shipped lamp")
        expect(timeline).to_contain_text("by Zoë")
        expect(page.locator("#instances .pill")).to_have_count(0)

        fork = f"{url}/control/v1/instances/orders/a/fork"
        refusal = page.request.post(fork, data={"new_id": "b", "at": 0})
        assert (refusal.status, "is a component" in refusal.json()["error"]) == (409, True)


def test_a_built_workflow_shows_its_map_undos_children_and_crashes(page, shop_wasm):  # noqa: F811
    with Runner({"shop": Component(shop_wasm)}, clock="manual") as runner:
        runner.client("shop").start("p", "family saga,crash")
        page.goto(f"{runner.serve().url}/#open=shop/p")
        timeline = page.locator("#timeline")
        page.locator(".children").get_by_role("link", name="shop/p.0").click()
        click(page, "rejected")
        click(page, "Send event")
        expect(timeline).to_contain_text("2 of 2 items undone")

        follow(page, "shop/p")
        expect(timeline).to_contain_text("outcome of shop/p.0: failednot approved")
        pick(page, "p.1")
        expect(timeline.locator(".error").first).to_contain_text("KeyError: 'sku'")
        expect(timeline.locator(".place").first).to_contain_text("built_shop.py:")
        expect(page.locator("#summary .pill")).to_have_text(["running", "retrying"])
