"""Each action reaches the instance on screen, once, and the page says what it came to."""

import re

import pytest
from playwright.sync_api import expect

from fake_runner.tests.flows import T0, script
from fake_runner.tests.inspector.driving import (
    Held,
    answer_dialogs,
    click,
    follow,
    pick,
    refresh,
    settled,
)

TIMED_OUT = {"status": 504, "headers": {"wkflow-call-error": "timeout"}}


def events(runner, class_name, id):
    return [(event.name, event.payload) for event in runner.history(class_name, id).events]


@pytest.fixture
def two_waiting(runner, server, page):
    for id in "ab":
        runner.client("waits").start(id)
    page.goto(f"{server.url}/#open=waits/a")
    expect(page.get_by_label("Event name")).to_have_value("go")


def test_there_is_no_form_until_the_picked_instance_has_loaded(runner, page, two_waiting):
    page.get_by_label("Payload").fill("meant for a")
    slow = Held(page, "**/instances/waits/b?*")
    pick(page, "b")
    expect(page.locator("#summary")).to_have_text("Loading waits/b…")
    expect(page.locator("#act")).to_be_hidden()
    expect(page.locator("#timeline")).to_be_empty()

    slow.release()
    click(page, "Send event")
    expect(page.locator("#notices")).to_have_text("waits/b got the event “go”.")
    assert (events(runner, "waits", "a"), events(runner, "waits", "b")) == ([], [("go", b"")])


@pytest.mark.parametrize("name", ["To next wake-up", "Advance"])
def test_each_quick_press_moves_the_clock_and_a_held_key_moves_it_once(show, page, name):
    runner = show(script(*["sleep:a"] * 9))
    slow = Held(page, "**/clock/*")
    page.get_by_role("button", name=name).click(click_count=5)
    for _ in range(3):
        page.keyboard.down("Enter")
    slow.release()
    settled(page)
    assert runner.now() == T0 + 6000


def test_an_instance_starts_in_the_class_that_the_sidebar_has_chosen(runner, server, page):
    page.goto(server.url)
    follow(page, "waits 0")
    page.get_by_label("New id").fill("a")
    page.get_by_role("button", name="Start").dblclick()
    expect(page.locator("#summary h2")).to_have_text("waits / a")
    expect(page.locator("#notices")).to_be_empty()


def test_enter_twice_in_a_payload_sends_one_event(show, page):
    runner = show(script("event:go", "event:go", "event:go"))
    page.get_by_label("Payload").fill("once")
    for pause_ms in (0, 100, 2000):
        page.clock.run_for(pause_ms)
        page.keyboard.press("Enter")
        settled(page)
    assert events(runner, "w", "a") == [("go", b"once")]


def test_a_cancel_that_must_wait_holds_up_no_other_instance(runner, page, two_waiting):
    cancels = Held(page, "**/v1/cancel")
    answer_dialogs(page, accept=True)
    click(page, "Cancel workflow")
    expect(page.locator("#under-way")).to_have_text("The cancel is on its way.")
    expect(page.get_by_role("button", name="Send event")).to_be_disabled()

    pick(page, "b")
    expect(page.locator("#summary h2")).to_have_text("waits / b")
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("waits/b got the event")

    cancels.next().fulfill(**TIMED_OUT)
    cancels.next().continue_()
    expect(page.locator("#notices")).to_contain_text("waits/a was cancelled")


def test_a_request_that_arrives_twice_counts_once(show, page):
    def twice(route):
        """As a browser does when the reply is lost."""
        route.fetch()
        route.fulfill(response=route.fetch())

    runner = show(script("event:go", "event:go", "event:go"))
    page.route(re.compile("/clock/|/event"), twice)
    for name in ("Send event", "Advance"):
        click(page, name)
        settled(page)
    assert (events(runner, "w", "a"), runner.now()) == ([("go", b"")], T0 + 1000)


def test_an_event_with_no_answer_can_be_sent_again_and_counts_once(show, page):
    runner = show(script("event:go", "event:go"))
    page.route("**/event?*", lambda route: (route.fetch(), route.fulfill(**TIMED_OUT)), times=1)
    page.get_by_label("Payload").fill("kept")
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("counts only once")
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("got the event")
    assert events(runner, "w", "a") == [("go", b"kept")]


def test_a_long_step_on_the_manual_clock_is_seen_running(show, gate, page, monkeypatch):
    show(lambda wf, input: (wf.wait_for_event("go"), wf.step("slow", gate))[1])
    monkeypatch.setattr("wkflow_runner._http.records._WAIT_FOR_DUE_WORK_S", 0)
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("got the event")
    gate.await_entry()
    with page.expect_response("**/runner?*"):
        refresh(page)
    expect(page.locator("#timeline > li.running")).to_contain_text("slow")
    expect(page.locator("#link")).to_have_text("live")


def test_an_advance_past_the_retention_says_what_it_deleted(show, page):
    show(script())
    expect(page.locator("#summary")).to_contain_text("deletes it2026-01-08 00:00:00 UTC, in 7 d")
    page.get_by_label("Amount of time").fill("10")
    page.get_by_label("Unit of time").select_option("days")
    click(page, "Advance")
    expect(page.locator("#notices")).to_contain_text("Retention has deleted 1 finished instance.")
    expect(page.locator("#summary")).to_contain_text("w/a has been deleted. Its retention")


def test_starting_with_a_used_id_says_that_nothing_changed(runner, server, page):
    runner.client("echo").start("used", "first")
    page.goto(server.url)
    page.get_by_label("Class", exact=True).select_option("echo")
    page.get_by_label("New id").fill("used ")
    page.get_by_label("Input", exact=True).fill("second")
    click(page, "Start")
    expect(page.locator("#notices")).to_contain_text("Nothing changed: echo/used already exists")
    expect(page.locator("#timeline")).to_contain_text("first")


@pytest.mark.parametrize("ending", ["completed", "been cancelled"])
def test_acting_on_an_instance_that_has_just_ended_says_so(runner, page, two_waiting, ending):
    client = runner.client("waits")
    client.send_event("a", "go") if ending == "completed" else client.cancel("a")
    runner.advance(0)
    stale = Held(page, "**/instances/waits/a?*")
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("refused: the workflow instance has finished")

    answer_dialogs(page, accept=True)
    click(page, "Cancel workflow")
    stale.release()
    expect(page.locator("#notices")).to_contain_text(f"changed: waits/a had already {ending}.")


def test_an_event_with_no_name_is_asked_about(runner, page, two_waiting):
    page.get_by_label("Event name").fill("")
    asked = answer_dialogs(page, accept=False)
    click(page, "Send event")
    assert asked == ["This event has no name. Send it all the same?"]
    assert events(runner, "waits", "a") == []

    answer_dialogs(page, accept=True)
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("got the event")
    assert events(runner, "waits", "a") == [("", b"")]


def test_the_suggested_name_does_not_change_under_a_typed_payload(show, page):
    runner = show(script("event:first", "event:second"))
    page.get_by_label("Payload").fill("for the first")
    runner.advance(10_000)
    refresh(page)
    expect(page.locator("#timeline")).to_contain_text("second")
    expect(page.get_by_label("Event name")).to_have_value("first")


def test_a_suggested_name_with_a_line_break_is_sent_whole(show, page):
    runner = show(script("event:two\rlines"))
    click(page, "Send event")
    expect(page.locator("#summary .pill")).to_have_text(["completed"])
    assert events(runner, "w", "a") == [("two\rlines", b"")]
