"""The README tells the truth, and the manual's links lead somewhere.

Its build commands need the `build` extra, so fake_runner/tests/build/test_readme.py runs them.
"""

import re
import subprocess
import sys
from importlib.metadata import metadata
from pathlib import Path

import pytest

from wkflow_conformance._cases.loading import load_cases
from wkflow_runner import Runner

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
WORKFLOW_SNIPPET, TEST_SNIPPET, CLIENT_SNIPPET = re.findall(
    r"^```python\n(.*?)^```", README, re.M | re.S
)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_client_snippet(monkeypatch):
    shop = {}
    exec(WORKFLOW_SNIPPET, shop)
    with Runner({"orders": shop["order"]}) as runner:
        monkeypatch.setenv("WKFLOW_URL", runner.serve().url)
        exec(CLIENT_SNIPPET, {})
        assert runner.client("orders").status("o-1").state == "completed"


def test_the_test_snippet(tmp_path):
    (tmp_path / "shop.py").write_text(WORKFLOW_SNIPPET)
    (tmp_path / "test_shop.py").write_text(TEST_SNIPPET)
    shown = subprocess.check_output([sys.executable, "-m", "pytest"], cwd=tmp_path, text=True)
    assert "1 passed" in shown


def test_the_other_languages_lines_come_from_pages_whose_snippets_are_run():
    quoted = re.findall(r"^\| \[\w+\]\((docs/\w+\.md)\) \| `(.*)` \|$", README, re.M)
    assert len(quoted) == 3
    for page, line in quoted:
        assert line in (ROOT / page).read_text()


def test_the_deploy_command_is_the_manuals():
    (command,) = re.findall(r"^```text\n(.*?)^```", README, re.M | re.S)
    assert command in (ROOT / "docs/deploying.md").read_text()


def test_every_extra_is_named():
    extras = metadata("wkflow").get_all("Provides-Extra")
    assert set(re.findall(r'pip install "\.\[(\w+)\]"', README)) == set(extras)


def test_each_column_of_the_matrix_has_every_case():
    (totals,) = re.findall(r"^\| All \| (.*) \|$", README, re.M)
    cases = sum(case.judges_a_client for case in load_cases())
    assert {sum(map(int, re.findall(r"\d+", cell))) for cell in totals.split("|")} == {cases}


def test_every_page_is_listed():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
