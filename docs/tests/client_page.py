"""Reads the TypeScript and Rust pages, and serves the workflows that their examples call."""

import contextlib
import dataclasses

from docs.tests.pages import snippets
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


def client_page(language):
    """Its files, each of which begins with its name, and its shell commands."""
    page = f"{language}.md"
    return {text.split()[1]: text for text in snippets(page, language)}, snippets(page, "sh")


@dataclasses.dataclass
class Amount:
    cents: int


def invoices(wf, due: Amount) -> Amount:
    assert wf.wait_for_event("paid") == b'{"cents":1200}'
    return due


@contextlib.contextmanager
def serving(monkeypatch):
    with Runner({"orders": Orders(), "invoices": invoices}) as runner:
        monkeypatch.setenv("WKFLOW_URL", runner.serve().url)
        yield
