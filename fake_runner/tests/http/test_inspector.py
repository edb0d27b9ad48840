"""The inspector, in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from wkflow_runner import Runner

MARKUP = '<img src=x onerror="alert(1)">&amp;'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", problems.append)
        # Tests provoke refusals, which the console also reports. Anything else is a fault.
        page.on("console", lambda m: "Failed to load" in m.text or problems.append(m.text))
        yield page
    assert problems == []


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def settled(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def test_an_order_is_taken_through_with_the_buttons(runner, server, page):
    runner.mocks.fail_step("orders", "reserve", "out of stock")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(server.url)
    timeline = page.locator("#timeline")

    page.get_by_label("New id").fill("o-1")
    page.get_by_label("Input", exact=True).fill("item=lamp")
    click(page, "Start")
    expect(timeline).to_contain_text("out of stock")
    expect(timeline).to_contain_text("next attempt 2026-01-01 00:00:01 UTC, in 1 s")

    click(page, "To next wake-up")
    expect(timeline).to_contain_text("reserve:lamp#1")
    settled(page)
    page.get_by_label("Amount of time").fill("1.5")
    page.get_by_label("Unit of time").select_option("minutes")
    click(page, "Advance")
    expect(page.locator("#now")).to_have_text("2026-01-01 00:01:31 UTC")

    expect(page.get_by_label("Event name")).to_have_value("approved")
    page.get_by_label("Payload").fill("by Zoë")
    page.get_by_role("button", name="Send event").dblclick()
    expect(timeline).to_contain_text("shipped lamp")
    expect(page.locator("#act")).to_be_hidden()
    history = runner.history("orders", "o-1")
    assert [(e.name, e.payload) for e in history.events] == [("approved", "by Zoë".encode())]

    with page.expect_download() as download:
        click(page, "Export history")
    assert json.loads(download.value.path().read_text()) == history.to_json()
    assert all(url.startswith(f"{server.url}/") for url in fetched)


def test_it_updates_by_itself_and_keeps_what_is_being_typed(runner, server, page):
    runner.client("orders").start("a")
    page.goto(f"{server.url}/#open=orders/a")
    page.get_by_label("Event name").fill("half-typ")

    runner.advance(1000)

    expect(page.locator("#instances")).to_contain_text("waits for “approved”")
    expect(page.get_by_label("Event name")).to_have_value("half-typ")
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Cancel workflow")
    expect(page.locator("#summary .pill")).to_have_text("cancelled")
    server.refuse_connections()
    expect(page.locator("#link")).to_have_text("the runner is not answering")
    server.accept_connections()
    expect(page.locator("#link")).to_have_text("live")


def test_filters_pages_and_finding_an_id(runner, server, page):
    runner.client("orders").start("waits")
    for number in range(52):
        runner.client("echo").start(f"e{number:02}")
    page.goto(server.url)
    ids = page.locator("#instances .id")

    page.get_by_role("link", name="waiting 1").click()
    expect(ids).to_have_text(["waits"])
    page.get_by_role("link", name="echo 52").click()
    expect(ids).to_have_count(50)
    page.get_by_role("link", name="Next page").click()
    expect(ids).to_have_text(["e50", "e51"])

    page.get_by_label("Open by id").fill("e07")
    page.keyboard.press("Enter")
    expect(page.locator("#summary h2")).to_have_text("echo / e07")


def test_text_stays_text(page):
    def workflow(wf, input):
        wf.step(MARKUP, lambda: {"a": MARKUP})
        for _ in range(250):
            wf.step("bytes", lambda: b"\xff")
        wf.wait_for_event(MARKUP, 2**63)

    id = f"{MARKUP} #?%2F+\u202e"
    with Runner({"constructor": workflow}, clock="manual") as runner:
        client = runner.client("constructor")
        client.start(id, MARKUP + "\x1b" + "x" * 3000)
        client.send_event(id, f"other {MARKUP}", MARKUP)
        response = page.goto(runner.serve().url)
        page.locator("#instances .id").click()
        timeline = page.locator("#timeline")

        expect(page.locator("#summary h2 bdi")).to_have_text(f"{MARKUP} #?%2F+\\u{{202e}}")
        click(page, "Show earlier (52 more)")
        for shown in (f"{MARKUP}\\u{{1b}}", f"step{MARKUP}", f"other {MARKUP}", "base64 /w=="):
            expect(timeline).to_contain_text(shown)
        expect(timeline).to_contain_text("times out after the year 9999")
        expect(timeline).to_contain_text("more characters")
        expect(page.locator("main img")).to_have_count(0)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]

        click(page, "Send event")
        expect(page.locator("#summary .pill")).to_have_text("completed")


def test_it_shows_nothing_until_it_has_the_token(runner, page):
    runner.client("orders").start("private-order")
    page.goto(runner.serve(token="s3cret").url)

    page.get_by_label("Token").fill("guess")
    click(page, "Unlock")
    expect(page.get_by_text("That token was refused.")).to_be_visible()
    assert "private-order" not in page.content()

    settled(page)
    page.get_by_label("Token").fill("s3cret")
    click(page, "Unlock")
    expect(page.locator("#instances")).to_contain_text("private-order")
    page.reload()
    expect(page.locator("#instances")).to_contain_text("private-order")
    assert "s3cret" not in page.url + page.content()


def test_another_page_cannot_start_an_instance(runner, server, page):
    elsewhere = runner.serve()
    elsewhere.add_faults(
        [{"kind": "answer", "status": 200, "headers": [["content-type", "text/html"]]}]
    )
    page.goto(f"{elsewhere.url}/page")
    page.evaluate(
        "url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})",
        f"{server.url}/call/orders/a/wasmkeep-workflow/v1/start",
    )
    assert [seen.reply.status for seen in server.requests()] == [403]
    assert runner.instances().instances == ()
