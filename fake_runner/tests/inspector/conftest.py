"""The inspector in headless Chromium. The page's clock stands still until a test moves it."""

import math
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fake_runner.tests.flows import echo, waits
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


# Not for the session: while Playwright runs, this thread has an event loop that other tests see.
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
        context.clock.install(time=0)
        context.clock.pause_at(3600)
        page = context.new_page()
        page.on("pageerror", problems.append)
        # Tests provoke refusals, which the console also reports. Anything else is a fault.
        page.on("console", lambda m: "Failed to load" in m.text or problems.append(m.text))
        yield page
    assert problems == []


@pytest.fixture(autouse=True)
def patient_reads(monkeypatch):
    """A read waits for due work however slow the machine is, as the page will not read again."""
    monkeypatch.setattr("wkflow_runner._host.manual._STALLED_S", math.inf)
    monkeypatch.setattr("wkflow_runner._http.records._WAIT_FOR_DUE_WORK_S", None)


@pytest.fixture
def runner():
    with Runner({"orders": Orders(), "echo": echo, "waits": waits}, clock="manual") as runner:
        yield runner


@pytest.fixture
def server(runner):
    return runner.serve()


@pytest.fixture
def show(started, page):
    """Serve one function as the class "w", start "w/a" and open it. Gives the runner."""

    def show(workflow, input=b"", **settings):
        runner, _ = started(workflow, input, **settings)
        page.goto(f"{runner.serve().url}/#open=w/a")
        expect(page.locator("#summary h2")).to_have_text("w / a")
        return runner

    return show
