"""Every kind of position, and why an instance failed, from real workflows."""

import re

import pytest
from playwright.sync_api import expect

from fake_runner.tests.flows import Flaky, one_step, waits
from fake_runner.tests.inspector.driving import answer_dialogs, click, refresh
from wkflow_runner import Fail, Retry, Runner

DAY = 86_400_000


@pytest.fixture
def rows(page):
    return page.locator("#timeline > li")


def row(page, text):
    return page.locator("#timeline > li").filter(has=page.locator(".name", has_text=text))


def test_a_failed_attempt_has_its_type_place_traceback_and_next_try(show, page):
    def look_up():
        return {}[42]

    runner = show(one_step(look_up))
    step = row(page, "only")
    expect(step.locator("pre")).to_have_text("KeyError: 42")
    line = look_up.__code__.co_firstlineno + 1
    expect(step.locator(".place")).to_contain_text(f"test_timeline.py:{line} in look_up")
    expect(step).to_contain_text("next attempt 2026-01-01 00:00:01 UTC, in 1 s")
    expect(page.locator("#instances .pill")).to_have_text("retrying")

    click(page, "Traceback")
    runner.advance(1000)
    refresh(page)
    expect(step).to_contain_text("attempt 2 failed")
    expect(step.locator(".traceback")).to_contain_text("return {}[42]")


def test_a_crash_is_shown_with_its_next_try_and_stays_once_it_has_healed(show, page, rows):
    flaky = Flaky(failures=1)

    def workflow(wf, input):
        wf.step("before", lambda: 1)
        flaky()
        wf.step("after", lambda: 2)

    runner = show(workflow)
    expect(page.locator("#summary .banner")).to_contain_text(
        "The next try is at 2026-01-01 00:00:0"
    )
    expect(page.locator("#instances .pill")).to_have_text("held")

    runner.advance_to_next()
    refresh(page)
    expect(rows).to_contain_text(["Started", "before", "OSError: boom 1", "after", "completed"])
    expect(rows.nth(2).locator(".place")).to_contain_text("flows.py:")
    expect(page.locator(".held")).to_have_count(0)


def saga():
    refund, after_16_s = Flaky(failures=1), Retry(base=16_000)

    def workflow(wf, input):
        wf.step("charge", str, undo=lambda _: refund(), retry=after_16_s)
        wf.wait_for_event("rejected")
        raise Fail("not approved")

    return workflow


def test_a_cancel_is_shown_at_its_time_before_the_undos(show, page, rows):
    runner = show(saga())
    runner.advance(7000)
    runner.client("w").cancel("a")
    runner.advance(16_000)
    refresh(page)
    expect(rows).to_contain_text(["rejected", "Cancelled+7 s", "undocharge", "Ended+23 s"])


def test_the_cause_stands_above_the_undos_while_they_run(show, page, rows):
    show(saga())
    click(page, "Send event")
    expect(rows).to_contain_text(["rejected", "Began to fail", "undochargeretrying"])
    expect(rows.nth(3)).to_contain_text(re.compile(r"not approved.*test_timeline.py:\d+"))
    expect(page.get_by_role("button", name="Cancel workflow")).to_be_hidden()


def test_an_undo_that_holds_the_instance_is_not_taken_for_a_crash(show, page, rows):
    def workflow(wf, input):
        wf.step("charge", str, undo=lambda _: 1 / 0)
        raise Fail("not approved")

    show(workflow, max_attempts=1)
    expect(page.locator(".banner.held")).to_contain_text('undo of "charge" failed')
    expect(rows.last).to_contain_text("undochargefailed")


def test_a_wait_for_an_event_or_a_child_shows_both_and_a_cancelled_child_its_state(show, page):
    def workflow(wf, input):
        if not input:
            child = wf.child("w", "child", id="kid")
            wf.wait_any(["abort", child])
            child.cancel()
        wf.wait_for_event("never")

    show(workflow)
    expect(row(page, "wait for any")).to_contain_text("abort, w/kid")
    expect(page.locator(".children p")).to_have_text("w/kidwaiting")
    click(page, "Send event")
    expect(row(page, "cancelw/kid").locator(".pill")).to_have_text("cancelled")


def test_a_map_of_ten_thousand_items_is_one_row_until_it_is_unfolded(show, page, rows):
    def square(n):
        if n == 9_998:
            raise OSError("no luck")
        return n * n

    show(lambda wf, input: wf.map("square", square, range(10_000), concurrency=1))
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text("9,999 of 10,000 items done, 1 retrying")
    expect(page.locator("progress")).to_have_js_property("value", 9_999)
    members = page.locator(".member")
    expect(members).to_have_text([re.compile("item9998.*OSError: no luck")])

    click(page, "Show items")
    expect(members).to_have_count(100)
    click(page, "Show more (9,900 left)")
    expect(members.last.locator("pre")).to_have_text(str(299 * 299))


def test_undos_are_shown_as_they_run_after_a_cancel(show, page):
    release = Flaky(failures=1)

    def workflow(wf, input):
        wf.map("reserve", str, range(3), undo=lambda _: release())
        wf.step("charge", lambda: 12, undo=lambda _: None)
        wf.wait_for_event("approved", DAY)

    runner = show(workflow)
    answer_dialogs(page, accept=True)
    click(page, "Cancel workflow")
    expect(page.locator("#summary .pill")).to_have_text(["cancelled", "retrying", "undoing"])
    expect(row(page, "approved").locator(".pill")).to_have_text("abandoned")
    expect(row(page, "stepcharge").locator(".pill")).to_have_text(["done", "undone"])
    expect(row(page, "undoreserve")).to_contain_text("0 of 3 items undone, 1 retrying")
    expect(row(page, "undoreserve").locator(".member")).to_contain_text("item2")

    runner.advance(1000)
    refresh(page)
    expect(row(page, "undoreserve")).to_contain_text("3 of 3 items undone")
    expect(row(page, "mapreserve").locator(".pill").nth(1)).to_have_text("undone")
    expect(page.locator("#summary .pill")).to_have_text(["cancelled"])


def test_the_undos_of_two_maps_of_one_name_stay_apart(show, page):
    def workflow(wf, input):
        for size in (2, 3):
            wf.map("reserve", str, range(size), undo=lambda _: None)
        raise Fail("no stock")

    show(workflow)
    undos = row(page, "undoreserve")
    assert undos.locator(".progress small").all_text_contents() == [
        "3 of 3 items undone",
        "2 of 2 items undone",
    ]
    undos.last.get_by_role("button", name="Show items").click()
    expect(undos.last.locator(".member .name")).to_have_text(["item1", "item0"])


def test_an_interrupted_step_that_a_cancel_will_repeat_is_not_abandoned(show, page):
    def workflow(wf, input):
        wf.wait_for_event("go")
        wf.step("charge", lambda: 12, undo=lambda _: None)

    runner = show(workflow)
    runner.mocks.cut_step("w", "charge")
    runner.client("w").send_event("a", "go")
    runner.client("w").cancel("a")
    page.reload()
    expect(page.locator("#summary .pill").first).to_have_text("cancelled")
    assert row(page, "charge").locator(".pill").all_text_contents() == ["retrying"]


def test_parents_and_children_link_to_each_other(page):
    def parent(wf, input):
        good, bad, slow = (wf.child("kid", name, id=name) for name in ("good", "bad", "slow"))
        wf.child("waits", id="free", detach=True)
        good.result()
        list(wf.as_completed([bad]))
        slow.cancel()
        wf.wait_for_event("never", DAY)

    def kid(wf, input):
        if input == b"bad":
            raise Fail("no courier")
        return wf.sleep("long", DAY) if input == b"slow" else "parcel 7"

    with Runner({"parent": parent, "kid": kid, "waits": waits}, clock="manual") as runner:
        runner.client("parent").start("p")
        page.goto(f"{runner.serve().url}/#open=parent/p")
        timeline, children = page.locator("#timeline"), page.locator(".children")
        expect(children.locator("a")).to_have_text(
            ["kid/bad", "kid/slow", "waits/free", "kid/good"]
        )
        for shown in (
            "outcome of kid/good: completedparcel 7",
            "outcome of kid/bad: failedno courier",
            "detached childwaits/free",
            "cancelkid/slow",
        ):
            expect(timeline).to_contain_text(shown)
        expect(page.locator("main")).not_to_contain_text("wkflow-child")

        children.get_by_role("link", name="kid/bad").click()
        expect(page.locator("#summary h2")).to_have_text("kid / bad")
        page.locator("#summary").get_by_role("link", name="parent/p").click()
        expect(page.locator("#summary h2")).to_have_text("parent / p")


def test_the_failed_among_many_children_come_first_with_their_causes(show, page):
    def workflow(wf, input):
        if not input:
            list(wf.as_completed([wf.child("w", str(n)) for n in range(500)]))
        elif int(input) % 200 == 7:
            raise Fail(f"no stock of {input.decode()}")

    show(workflow)
    children = page.locator(".children")
    expect(children.locator("dt")).to_have_text("Children: 3 failed, 497 completed")
    expect(children.locator("p")).to_contain_text(["of 7", "of 207", "of 407", "completed"])
    waits = page.locator("#timeline > li.failed")
    expect(waits).to_contain_text(["no stock of 7", "no stock of 207", "no stock of 407"])


def test_one_press_leads_to_the_failed_step_among_thousands(show, page, rows):
    def workflow(wf, input):
        for number in range(3000):
            wf.try_step(f"s{number}", Flaky(failures=number == 17), retry=Retry(attempts=1))

    show(workflow)
    expect(rows).to_contain_text(["Started", "(17 more)", "boom 1", "(2,782 more)", "s2800"])
    page.set_viewport_size({"width": 1200, "height": 250})
    click(page, "17 s17")
    expect(page.locator("#timeline > li.failed")).to_be_in_viewport()


def test_a_childs_outcome_that_was_sent_by_hand_is_only_text(show, page):
    runner = show(
        lambda wf, input: wf.wait_for_event("go") if input else wf.child("w", "x").result()
    )
    event = runner.history("w", "a").positions[0].child.event
    runner.client("w").send_event("a", event, "all done")
    page.reload()
    expect(row(page, "wait for")).to_contain_text(": all done")


def test_a_wait_for_any_offers_its_events_and_chooses_none(show, page):
    show(lambda wf, input: wf.wait_any(["approved", "rejected"]).name)
    expect(page.locator("#instances")).to_contain_text("waits for “approved” or “rejected”")
    expect(row(page, "approved, rejected")).to_contain_text("no timeout")
    expect(page.get_by_label("Event name")).to_have_value("")

    click(page, "rejected")
    page.keyboard.type("too dear\n")
    expect(row(page, "approved, rejected")).to_contain_text("“rejected” sent +0 mstoo dear")


def test_values_patches_handled_failures_and_restarts(show, page, rows):
    def workflow(wf, input):
        if not input:
            wf.sleep("round", 3 * 3_600_000)
            wf.restart(b"again")
        wf.now(), wf.random(), wf.patched("gift-wrap")
        wf.try_step("optional", Flaky(failures=1), retry=Retry(attempts=1))
        return str(wf.uuid())

    runner = show(workflow)
    output = runner.run_until_blocked("w", "a").output.decode()
    refresh(page)
    expect(rows.first).to_contain_text("Restarted+3 h")
    expect(page.locator("#summary")).to_contain_text("Restarts1")
    expect(row(page, "valuenow")).to_contain_text("2026-01-01 03:00:00 UTC")
    expect(row(page, "valuerandom")).to_have_count(1)
    expect(row(page, "patchgift-wrap")).to_have_count(1)
    expect(row(page, "optional").locator("pre")).to_have_text("OSError: boom 1")
    expect(row(page, "valueuuid")).to_contain_text(output)
