"""The README tells the truth, and the manual's links lead somewhere.

Its build commands need the `build` extra, so fake_runner/tests/build/test_readme.py runs them.
"""

import re
import subprocess
import sys
from importlib.metadata import metadata
from pathlib import Path

import pytest

from conformance.tests.test_matrix import CASES, CLIENTS, must_run
from docs.tests.pages import snippets

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
WORKFLOW_SNIPPET, TEST_SNIPPET, CLIENT_SNIPPET = snippets("../README.md", "python")
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [
    *MANUAL,
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "examples/shop/README.md")),
]


def test_the_client_snippet_calls_the_workflow_in_production(monkeypatch, tmp_path):
    (tmp_path / "shop.py").write_text(WORKFLOW_SNIPPET)
    export, serve = snippets("../README.md", "sh")[1].splitlines()
    script = f"{export}; echo $WKFLOW_TOKEN; exec {serve} --port 0"
    with subprocess.Popen(script, shell=True, cwd=tmp_path, stdout=subprocess.PIPE) as runner:
        try:
            for name in ("WKFLOW_TOKEN", "WKFLOW_URL"):
                monkeypatch.setenv(name, runner.stdout.readline().decode().split()[-1])
            exec(CLIENT_SNIPPET, {})
        finally:
            runner.terminate()


def test_the_test_snippet(tmp_path):
    (tmp_path / "shop.py").write_text(WORKFLOW_SNIPPET)
    (tmp_path / "test_shop.py").write_text(TEST_SNIPPET)
    shown = subprocess.check_output([sys.executable, "-m", "pytest"], cwd=tmp_path, text=True)
    assert "1 passed" in shown


def test_the_other_languages_lines_come_from_pages_whose_snippets_are_run():
    quoted = re.findall(r"^\| \[\w+\]\((docs/\w+\.md)\) \| `(.*)` \|$", README, re.M)
    assert len(quoted) == 5
    for page, line in quoted:
        assert line in (ROOT / page).read_text()


def test_every_extra_is_named():
    extras = metadata("wkflow").get_all("Provides-Extra")
    assert set(re.findall(r'pip install "\.\[(\w+)\]"', README)) == set(extras)


@pytest.mark.parametrize("row", ["All", "Core"])
def test_the_counts_of_cases_are_those_that_the_matrix_must_pass(row):
    cases = [case for case in CASES if case.runs_on == "fake" and (row == "All" or case.harm)]
    clients, counts = (
        re.search(rf"^\| {first} \| (.*) \|$", README, re.M)[1].split(" | ")
        for first in ("Cases", f"{row} {len(cases)}")
    )
    assert dict(zip(clients, map(int, counts), strict=True)) == {
        client: sum(must_run(client, case) for case in cases) for client in CLIENTS
    }


def test_every_page_is_listed():
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in README] == []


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
