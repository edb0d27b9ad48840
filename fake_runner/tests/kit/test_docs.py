"""The snippets on the pages about workflows, each page run from top to bottom."""

import json
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from docs.tests.pages import DOCS, snippets
from wkflow_runner import Child, Config, Mocks, Run, Runner, current, read_histories


def run(page):
    names = {"__name__": __name__}
    exec(compile("\n".join(snippets(page, "python")), page, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_writing_workflows():
    assert list(run("workflows.md")["payments"].values()) == [12]


def test_changing_workflows():
    assert len(run("changing-workflows.md")["histories"]) == 3


@pytest.mark.parametrize("page", ["recipes.md", "testing.md"])
def test_a_page_of_tests(page):
    Path("test_page.py").write_text(code := "\n".join(snippets(page, "python")))
    shown = subprocess.run([sys.executable, "-m", "pytest"], stdout=subprocess.PIPE, text=True)
    assert f"= {code.count('def test_')} passed" in shown.stdout, shown.stdout


@pytest.mark.parametrize(
    ("page", "prefix", "names"),
    [
        ("workflows.md", "wf.", dir(Run)),
        ("workflows.md", "current.", dir(current)),
        ("workflows.md", "child.", set(dir(Child)) - {"id"}),
        ("workflows.md", "", attrs.fields_dict(Config)),
        ("testing.md", "", dir(Mocks)),
    ],
)
def test_the_reference_leaves_nothing_out(page, prefix, names):
    text = (DOCS / page).read_text("utf-8")
    assert [name for name in names if name[0] != "_" and f"`{prefix}{name}" not in text] == []


def test_the_history_format_is_what_a_runner_writes():
    Path("p-1.json").write_text(example := snippets("control-api.md", "json")[0])
    assert "parcels/p-1: completed" in read_histories("p-1.json")[0].describe()
    troubles = [OSError("no tape")]

    def pack():
        if troubles:
            raise troubles.pop()
        return {"box": 7}

    def ship(wf, input):
        parcel = wf.step("pack", pack)
        return f"box {parcel['box']}"

    with Runner({"parcels": ship}, clock="manual") as runner:
        runner.client("parcels").start("p-1", "lamp")
        runner.client("parcels").send_event("p-1", "paid", b"\xff")
        runner.advance(1_000)
        written = runner.history("parcels", "p-1").to_json()
    shown = json.loads(example) | {"run_id": written["run_id"]}
    [failure] = written["positions"][0]["failures"]
    shown["positions"][0]["failures"][0] |= {key: failure[key] for key in ("place", "traceback")}
    assert shown == written
