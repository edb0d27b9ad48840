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


def test_a_huge_value_is_saved_as_a_file(show, page):
    show(lambda wf, input: None, input="é" * 1_000_000)
    with page.expect_download() as download:
        click(page, "Save all 1,000,000 characters")
    assert download.value.path().read_text(encoding="utf-8") == "é" * 1_000_000
