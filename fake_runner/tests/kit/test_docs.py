"""The snippets on the pages about workflows, each page run from top to bottom."""

import inspect
import json
import re
from pathlib import Path

import pytest

from wkflow_runner import Runner

DOCS = Path(__file__).parents[3] / "docs"


def snippets(page, language):
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"))
    assert found
    return found


def run(page):
    names = {"__name__": "page"}
    exec(compile("\n".join(snippets(page, "python")), page, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_writing_workflows():
    assert list(run("workflows.md")["payments"].values()) == [12]


def test_changing_workflows():
    assert len(run("changing-workflows.md")["histories"]) == 3


@pytest.mark.parametrize("name", re.findall(r"def (test_\w+)", (DOCS / "testing.md").read_text()))
def test_testing(name, request):
    test = run("testing.md")[name]
    test(*map(request.getfixturevalue, inspect.signature(test).parameters))


def test_the_history_format_is_what_a_runner_writes(capsys):
    [example] = snippets("history-format.md", "json")
    Path("p-1.json").write_text(example)
    run("history-format.md")
    assert "parcels/p-1: completed" in capsys.readouterr().out

    def ship(wf, input):
        parcel = wf.step("pack", lambda: {"box": 7})
        wf.wait_for_event("paid", 60_000)
        return f"box {parcel['box']}"

    with Runner({"parcels": ship}, clock="manual") as runner:
        runner.mocks.fail_step("parcels", "pack", "no tape")
        runner.client("parcels").start("p-1", "lamp")
        runner.client("parcels").send_event("p-1", "paid", b"\xff")
        runner.advance(1_000)
        written = runner.history("parcels", "p-1").to_json()
    assert json.loads(example) | {"run_id": written["run_id"]} == written
