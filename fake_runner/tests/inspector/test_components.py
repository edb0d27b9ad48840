"""A class that is a component: its instances and timelines show, and it cannot be forked."""

import contextlib
import re
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from examples.actors.build import example
from fake_runner.tests.build.cluster import ADMIN_TOKEN, serve_gateway
from fake_runner.tests.build.conftest import shop_module, shop_wasm  # noqa: F401
from fake_runner.tests.inspector.driving import click, follow, pick, settled
from wkflow_runner import Component, Runner

pytestmark = pytest.mark.release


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
        click(page, "Send event")  # This class knows no keys.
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
        expect(page.locator("#summary .pill")).to_have_text(["waiting", "held"])


def test_a_component_whose_tables_are_unknown_shows_its_status(page, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.listing.reader_of", lambda read: None)
    with Runner({"orders": Component(example("orders"))}, clock="manual") as runner:
        runner.client("orders").start("a", "item=lamp;cooloff_ms=0")
        page.goto(f"{runner.serve().url}/#open=orders/a")
        for shown in ("orders / awaiting", "Waits for“approved”", "keeps no record that wkflow"):
            expect(page.locator("#summary")).to_contain_text(shown)


def test_a_cluster_is_inspected_and_repaired_through_its_gateway(page, shop_wasm):  # noqa: F811
    with contextlib.ExitStack() as stack:
        runner = stack.enter_context(Runner({"shop": Component(shop_wasm)}, clock="manual"))
        for id, input in [("broken", "crash"), ("healthy", "saga")]:
            runner.client("shop").start(id, input)
        gateway = stack.enter_context(contextlib.closing(serve_gateway(runner)))
        command = ["wkflow-runner", "inspect", "--url", gateway.url, "--token", ADMIN_TOKEN]
        inspect = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(inspect.terminate)
        link = inspect.stdout.readline().split()[-1]
        url, token = link.split("/#token=")
        page.goto(link)
        expect(page.locator("a.instance")).to_have_text([re.compile("brokenheld.*KeyError")])

        page.get_by_label("Search by id").fill("healthy")
        page.keyboard.press("Enter")
        click(page, "approved")
        click(page, "Send event")
        expect(page.locator("#summary .pill")).to_have_text(["completed"])
        click(page, "Delete…")
        click(page, "Delete")
        expect(page.locator("#notices")).to_contain_text("shop/healthy was deleted")

        assert token not in page.url
        foreign = {"authorization": f"Bearer {token}", "origin": "http://other.test"}
        for path in ("control/v1/instances/shop/broken/delete", "call/shop/broken/any"):
            assert httpx.post(f"{url}/{path}").status_code == 401
            assert httpx.post(f"{url}/{path}", headers=foreign).status_code == 403
        assert [one.id for one in runner.instances().instances] == ["broken"]
