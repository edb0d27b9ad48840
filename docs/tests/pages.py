"""The code on the manual's pages, for the tests that run it."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1]


def snippets(page, language):
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"))
    assert found, f"{page} has no {language} snippet"
    return found
