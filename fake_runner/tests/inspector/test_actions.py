"""Each action reaches the instance on screen, once, and the page says what it came to."""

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
    slow = Held(page, "**/instances/waits/b")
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


def test_a_cancel_behind_a_long_step_is_explained_and_holds_up_no_other(serving, gate, page):
    runner, client = serving(
        lambda wf, input: wf.step("slow", gate) if input else wf.wait_for_event("go", 10**9),
        clock="real",
    )
    client.start("busy", "slow")
    gate.await_entry()
    client.start("other")
    page.goto(f"{runner.serve().url}/#open=w/busy")
    cancels = Held(page, "**/v1/cancel")
    answer_dialogs(page, accept=True)
    click(page, "Cancel workflow")
    expect(page.locator("#under-way")).to_contain_text("waiting for the step “slow” to end")
    expect(page.get_by_role("button", name="Send event")).to_be_disabled()

    pick(page, "other")
    expect(page.locator("#summary h2")).to_have_text("w / other")
    page.get_by_label("Event name").fill("note")
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("w/other got the event")
    assert events(runner, "w", "other") == [("note", b"")]

    cancels.next().fulfill(**TIMED_OUT)
    repeated = cancels.next()
    gate.open()
    client.wait("busy")
    repeated.continue_()
    expect(page.locator("#notices")).to_contain_text("w/busy had already completed")


def test_an_event_that_times_out_is_explained_and_not_repeated(runner, page, two_waiting):
    sent = []
    page.route("**/v1/event?*", lambda route: (sent.append(route), route.fulfill(**TIMED_OUT)))
    page.get_by_label("Payload").fill("kept")
    click(page, "Send event")
    expect(page.locator("#notices")).to_contain_text("waits/a timed out while the instance was")
    expect(page.get_by_label("Payload")).to_have_value("kept")
    assert len(sent) == 1


def test_starting_with_a_used_id_says_that_nothing_changed(runner, server, page):
    runner.client("echo").start("used", "first")
    page.goto(server.url)
    page.get_by_label("Class", exact=True).select_option("echo")
    page.get_by_label("New id").fill("used")
    page.get_by_label("Input", exact=True).fill("second")
    click(page, "Start")
    expect(page.locator("#notices")).to_contain_text("Nothing changed: echo/used already exists")
    expect(page.locator("#timeline")).to_contain_text("first")


@pytest.mark.parametrize("ending", ["completed", "been cancelled"])
def test_acting_on_an_instance_that_has_just_ended_says_so(runner, page, two_waiting, ending):
    client = runner.client("waits")
    client.send_event("a", "go") if ending == "completed" else client.cancel("a")
    runner.advance(0)
    stale = Held(page, "**/instances/waits/a")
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
    expect(page.locator("#summary .pill")).to_have_text("completed")
    assert events(runner, "w", "a") == [("two\rlines", b"")]
