"""Values and errors are shown as they were recorded, and can be read whole."""

import json

from playwright.sync_api import expect

from fake_runner.tests.flows import one_step
from fake_runner.tests.inspector.driving import click, refresh


def test_json_is_shown_exactly(show, page):
    results = [
        {"id": 1234567890123456789, "price": 10.0},
        {"2": "b", "10": -0.0, "1": [1e22, 10**30]},
        {"json": {"json": '}"{"json": \\'}, "__proto__": "Zoë 🙂 \\u00eb\n"},
        None,
        "",
    ]

    def workflow(wf, input):
        for result in results:
            wf.step('{"json":', lambda result=result: result)

    show(workflow)
    shown = page.locator("#timeline pre").all_text_contents()
    assert shown == [json.dumps(result, ensure_ascii=False) for result in results]


def test_a_long_error_can_be_read_whole_and_stays_open(show, page):
    error = f"{'a' * 1500}the middle{'z' * 1500}the cause"

    def fail():
        raise OSError(error)

    runner = show(one_step(fail))
    first = page.locator("#timeline .error").first
    expect(first).to_contain_text("the cause")
    expect(first).not_to_contain_text("the middle")

    page.get_by_role("button", name="Show all").click()
    expect(first).to_contain_text(error)
    runner.advance_to_next()
    refresh(page)
    expect(page.locator("#timeline")).to_contain_text("attempt 2 failed")
    expect(first).to_contain_text(error)


def saved(page, label):
    with page.expect_download() as download:
        click(page, label)
    return download.value.path().read_bytes()


def test_a_huge_value_is_saved_as_it_is_in_this_round(show, page):
    def of_round(number):
        return f"{'é' * 150_000}{number}{'é' * 150_000}"

    def loop(wf, input):
        wf.sleep("pause", 1000)
        wf.restart(of_round(2))

    runner = show(loop, input=of_round(1))
    assert saved(page, "Save all 300,001 characters") == of_round(1).encode()
    runner.advance(1000)
    refresh(page)
    expect(page.locator("#summary")).to_contain_text("Restarts1")
    assert saved(page, "Save all 300,001 characters") == of_round(2).encode()


def test_a_binary_value_is_saved_as_its_bytes(show, page):
    show(lambda wf, input: None, input=bytes(range(256)))
    assert saved(page, "Save 256 bytes") == bytes(range(256))
