"""The inspector as a whole: an order from end to end, staying up to date, and its guards."""

import json

from playwright.sync_api import expect

from fake_runner.tests.inspector.driving import Held, answer_dialogs, click, refresh, settled
from wkflow_runner import Runner
from wkflow_runner._testing.server import show_reload_error

MARKUP = '<img src=x onerror="alert(1)">&amp;'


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
    expect(page.locator("#instances")).to_contain_text("2 positions")

    runner.advance(1000)
    page.clock.run_for(1000)

    expect(page.locator("#instances")).to_contain_text("waits for “approved”")
    expect(page.locator("#timeline")).to_contain_text("eventapproved")
    expect(page.get_by_label("Event name")).to_have_value("half-typ")
    expect(page).to_have_title("orders/a · waiting · wkflow inspector")

    answer_dialogs(page, accept=True)
    click(page, "Cancel workflow")
    expect(page.locator("#summary .pill")).to_have_text(["cancelled"])
    expect(page.locator("#timeline .pill")).to_have_text(["done", "done", "abandoned"])
    expect(page.locator("#instances")).not_to_contain_text("wait")
    assert "waiting" not in runner.history("orders", "a").describe()


def test_a_runner_that_refuses_connections_is_reported(server, page):
    page.goto(server.url)
    expect(page.locator("#link")).to_have_text("live")
    server.refuse_connections()
    page.clock.run_for(1000)
    expect(page.locator("#link")).to_have_text("the runner is not answering")

    server.accept_connections()
    page.clock.run_for(1000)
    expect(page.locator("#link")).to_have_text("live")


def test_a_paused_runner_is_reported_and_the_page_catches_up_at_once(runner, server, page):
    page.goto(server.url)
    expect(page.locator("#link")).to_have_text("live")
    expect(page.locator("#instances")).to_contain_text("No instances")
    paused = Held(page, "**/control/**")
    refresh(page)
    page.clock.run_for(3000)
    expect(page.locator("#link")).to_have_text("the runner is not answering")

    page.clock.run_for(17_000)
    runner.client("echo").start("during")
    paused.release()
    expect(page.locator("#link")).to_have_text("live")
    expect(page.locator("#instances .id")).to_have_text(["during"])

    runner.client("echo").start("later")
    page.clock.run_for(1000)
    expect(page.locator("#instances .id")).to_have_text(["during", "later"])


def test_an_edit_that_did_not_load_is_shown(server, page):
    show_reload_error(server, "shop.py:3: SyntaxError")
    page.goto(server.url)
    expect(page.locator("#reload-error")).to_contain_text("still runs. shop.py:3: SyntaxError")
    expect(page.locator("#reload-error")).to_be_visible()


def test_text_stays_text(page):
    def workflow(wf, input):
        wf.step(MARKUP, lambda: {"a": MARKUP})
        for _ in range(250):
            wf.step("bytes", lambda: b"\xff")
        wf.wait_for_event(MARKUP, 2**63)

    id = f"{MARKUP} #?%2F+\u202e"
    with Runner({"constructor": workflow}, clock="manual") as runner:
        client = runner.client("constructor")
        client.start(id, MARKUP + "\x1b\ufeff" + "x" * 3000)
        client.send_event(id, f"other {MARKUP}", MARKUP)
        response = page.goto(runner.serve().url)
        page.locator("#instances .id").click()
        timeline = page.locator("#timeline")

        expect(page.locator("#summary h2 bdi")).to_have_text(f"{MARKUP} #?%2F+\\u{{202e}}")
        click(page, "Show earlier (52 more)")
        for shown in ("\\u{1b}\\u{feff}", f"step{MARKUP}", f"other {MARKUP}", "base64 /w=="):
            expect(timeline).to_contain_text(shown)
        expect(timeline).to_contain_text("no timeout")
        expect(timeline).to_contain_text("Show all 3,037 characters")
        expect(page.locator("main img")).to_have_count(0)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]

        click(page, "Send event")
        expect(page.locator("#summary .pill")).to_have_text(["completed"])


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
