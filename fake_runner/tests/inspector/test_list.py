"""Finding an instance: filters, search, pages and links."""

import pytest
from playwright.sync_api import expect

from fake_runner.tests.inspector.driving import follow, pick

NARROW = {"width": 420, "height": 700}


@pytest.fixture
def ids(page):
    return page.locator("#instances .id")


def start_many(runner, count):
    for number in range(count):
        runner.client("echo").start(f"e{number:03}")


def test_a_state_is_listed_across_classes_or_in_one(runner, server, page, ids):
    for class_name in ("orders", "waits", "echo"):
        runner.client(class_name).start(f"of-{class_name}")
    page.goto(server.url)

    follow(page, "waiting 2")
    expect(ids).to_have_text(["of-orders", "of-waits"])
    follow(page, "waits 1")
    follow(page, "waiting 1")
    expect(ids).to_have_text(["of-waits"])


@pytest.mark.parametrize("size", [{"width": 1200, "height": 700}, NARROW], ids=["wide", "narrow"])
def test_pages_go_both_ways_and_open_at_their_top(runner, server, page, ids, size):
    start_many(runner, 120)
    page.set_viewport_size(size)
    page.goto(server.url)

    for name, first in [("Next", 50), ("Next", 100), ("Previous", 50), ("Previous", 0)]:
        follow(page, f"{name} page")
        expect(ids.first).to_have_text(f"e{first:03}")
        expect(ids.first).to_be_in_viewport()
        if first == 100:
            page.reload()


def test_what_is_in_trouble_on_a_later_page_comes_first(runner, server, page, ids):
    start_many(runner, 51)
    runner.client("orders").start("lapsed")
    runner.advance(2 * 86_400_000)
    page.goto(server.url)
    expect(ids).to_have_text(["lapsed", *(f"e{number:03}" for number in range(50))])


def test_an_id_is_found_whatever_class_is_chosen(runner, server, page, ids):
    runner.client("waits").start("order-17")
    for id in ("order-170", "100%", "1000"):
        runner.client("echo").start(id)
    page.goto(f"{server.url}/#class=echo&state=completed")
    search = page.get_by_label("Search by id")

    for typed, found in [
        ("der-17", ["order-170", "order-17"]),
        ("waits/17", ["order-17"]),
        ("0%", ["100%"]),
        (" order-170 ", ["order-170"]),
        ("waits / order-17", ["order-17"]),
        ("nowhere", []),
    ]:
        search.fill(typed)
        expect(ids).to_have_text(found)
    expect(page.locator("#instances")).to_contain_text("No id contains “nowhere”.")
    search.press("Enter")
    expect(page.locator("#notices")).to_have_text("No instance has the id “nowhere”.")

    for typed, opened in [
        ("order-17 ", "waits / order-17"),
        ("170", "echo / order-170"),
        ("echo / 1000", "echo / 1000"),
    ]:
        search.fill(typed)
        search.press("Enter")
        expect(page.locator("#summary h2")).to_have_text(opened)
    search.fill("")
    expect(ids).to_have_text(["100%", "1000", "order-170"])


def test_back_after_a_search_leads_to_the_instance_that_was_open(runner, server, page, ids):
    start_many(runner, 3)
    page.goto(server.url)
    pick(page, "e000")
    page.get_by_label("Search by id").press_sequentially("002")
    expect(ids).to_have_text(["e002"])

    page.go_back()
    expect(ids).to_have_count(3)
    expect(page.locator("#summary h2")).to_have_text("echo / e000")


def test_a_long_id_wraps(runner, server, page, ids):
    runner.client("echo").start("x" * 256)
    page.goto(f"{server.url}/#open=echo/{'x' * 256}")
    for shown in (ids, page.locator("#summary h2")):
        assert shown.bounding_box()["height"] > 40
    overflowing = "nodes => nodes.filter((node) => node.scrollWidth > node.clientWidth).length"
    assert page.locator("main > *, .id").evaluate_all(overflowing) == 0


def test_a_proxys_404_is_not_taken_for_a_missing_instance(server, page):
    page.route("**/echo/a?*", lambda route: route.fulfill(status=404, body="no upstream"))
    page.goto(f"{server.url}/#open=echo/a")
    expect(page.locator("#summary")).to_have_text(
        "echo/a cannot be shown: the runner, or a proxy before it, answered 404: no upstream."
    )


@pytest.mark.parametrize("fragment", ["state=faild", "class=No Such", "class=ecko", "after=x"])
def test_a_wrong_link_has_a_way_back(runner, server, page, ids, fragment):
    runner.client("echo").start("a")
    page.goto(f"{server.url}/#{fragment}&stat=x&open=../runner")
    expect(page.locator("#link")).to_have_text("live")
    expect(page.locator("#summary")).to_have_text("There is no instance ../runner.")

    follow(page, "Show all instances")
    expect(ids).to_have_text(["a"])


def test_in_a_narrow_window_picking_a_row_shows_it(runner, server, page):
    start_many(runner, 30)
    page.set_viewport_size(NARROW)
    page.goto(server.url)

    for id in ("e000", "e001", "e001"):
        page.evaluate("scrollTo(0, 0)")
        pick(page, id)
        expect(page.locator("#summary h2")).to_have_text(f"echo / {id}")
        expect(page.locator("#timeline")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
