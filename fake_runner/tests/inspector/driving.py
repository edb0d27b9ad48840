"""What a user does to the page, and what the network may do to its requests."""

from playwright.sync_api import expect


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def pick(page, id):
    page.locator("#instances").get_by_text(id, exact=True).click()


def settled(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def refresh(page):
    """As when the user comes back to the tab."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def answer_dialogs(page, *, accept):
    asked = []

    def answer(dialog):
        asked.append(dialog.message)
        dialog.accept() if accept else dialog.dismiss()

    page.once("dialog", answer)
    return asked


class Held:
    """Keeps the requests for a URL pattern from the runner."""

    def __init__(self, page, pattern):
        self._page = page
        self._routes = []
        self._is_released = False
        page.route(pattern, self._hold)

    def _hold(self, route):
        route.continue_() if self._is_released else self._routes.append(route)

    def next(self):
        """Wait for a request, and take it."""
        while not self._routes:
            self._page.evaluate("0")  # Playwright hears of requests only during its own calls.
        return self._routes.pop(0)

    def release(self):
        self._is_released = True
        while self._routes:
            self._routes.pop().continue_()
