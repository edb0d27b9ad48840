"""What is in trouble comes first, and each repair says beforehand what it will do."""

import pytest
from playwright.sync_api import expect

from fake_runner.tests.flows import Flaky
from fake_runner.tests.inspector.driving import click, follow, pick


@pytest.fixture
def shop(serving, page):
    """Each id says what becomes of it. The code's bug is gone when it is next tried."""
    bug, bank = Flaky(failures=1), Flaky(failures=3)

    def order(wf, input):
        wf.set_progress({"done": 1})
        wf.step("reserve", str, undo=print if "undo" in wf.id else None)
        if "bug" in wf.id:
            bug()
        elif "fine" not in wf.id:
            wf.step("charge", bank)

    runner, client = serving(order, max_attempts=1)
    for id in ("a-fine", "b-outage", "c-outage", "d-undone", "e-bug-undo"):
        client.start(id)
    page.goto(runner.serve().url)
    return runner


@pytest.fixture
def plan(page):
    return page.locator("#repair-plan")


def test_held_and_failed_come_first_with_reasons_and_a_held_one_is_resumed(shop, page, plan):
    rows = page.locator("a.instance")
    expect(rows).to_contain_text(["e-bug-undoheld", "b-outage", "c-outage", "d-undone", "a-fine"])
    expect(rows.locator(".error")).to_contain_text(["OSError: boom 1", '"charge" failed'])
    expect(rows.first).to_contain_text('progress: {"done":1}')
    expect(page.locator("nav a")).to_contain_text(["All instances5", "held1", "failed3"])

    pick(page, "e-bug-undo")
    expect(page.locator(".banner")).to_contain_text(['{"done":1}', "OSError: boom 1"])
    click(page, "Delete…")
    expect(plan).to_contain_text("these steps will never be undone:reserve")
    expect(plan).to_contain_text("its parent is told that it failed")
    click(page, "Close")
    click(page, "Resume…")
    expect(plan).to_contain_text("No finished step runs again.")
    click(page, "Resume")
    expect(page.locator("#summary .pill")).to_have_text(["completed"])


def test_a_filter_is_repaired_after_its_plan_is_shown(shop, page, plan):
    follow(page, "failed 3")
    click(page, "Resume all…")
    expect(plan).to_contain_text("run again, under the same keys:charge (2 times)")
    expect(plan).to_contain_text('w/d-undone cannot be resumed: it has undone step "reserve"')
    assert shop.counts()["w"]["failed"] == 3
    click(page, "Resume 2 instances")
    expect(page.locator("#instances .id")).to_have_text(["d-undone"])

    click(page, "Fork all…")
    click(page, "Fork 1 instance")
    expect(page.locator("#notices")).to_contain_text("1 instance forked.")
    click(page, "Fork all…")
    expect(plan).to_contain_text("w/d-undone has been forked already")
    click(page, "Close")
    click(page, "Delete all…")
    click(page, "Delete 1 instance")
    expect(page.locator("#instances .id")).to_have_count(0)
    assert shop.counts()["w"] == {"completed": 4, "waiting": 1, "held": 1}


def test_a_fork_and_its_original_link_to_each_other(shop, page, plan):
    pick(page, "b-outage")
    click(page, "Fork…")
    expect(page.get_by_label("First position")).to_have_value("1")
    expect(plan.locator("li")).to_have_text(["charge"])
    page.get_by_label("First position").fill("0")
    expect(plan.locator("li")).to_have_text(["reserve", "charge"])
    click(page, "Fork")

    expect(page.locator("#summary")).to_contain_text("Forked fromw/b-outage at position 0")
    follow(page, "w/b-outage")
    follow(page, "w/b-outage-fork")
    expect(page.locator("#summary .pill")).to_have_text(["completed"])
