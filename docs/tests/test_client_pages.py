"""The snippets on the pages about the Python client and the command, run against the fake."""

import subprocess
import sys
from pathlib import Path

import pytest

from docs.tests.pages import snippets
from wkflow_runner import Runner
from wkflow_runner.orders import Orders

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def runner(monkeypatch, tmp_path):
    with Runner({"orders": Orders()}) as runner:
        monkeypatch.setenv("WKFLOW_URL", runner.serve().url)
        monkeypatch.chdir(tmp_path)
        yield runner


def test_the_python_page(runner):
    for snippet in snippets("python.md", "python"):
        exec(snippet, {})
    assert runner.client("orders").status("o-1").state == "completed"


def test_the_command_page():
    (snippet,) = snippets("python.md", "sh")
    subprocess.run(["sh", "-e", "-c", snippet], check=True)
    assert Path("receipt.txt").read_bytes() == b"shipped lamp"


def test_the_example():
    shown = subprocess.check_output([sys.executable, ROOT / "examples/python/order.py"], text=True)
    assert shown.splitlines() == [
        "start   running, 0 positions recorded",
        "wait    waiting for approved, 3 positions recorded",
        "send    approved",
        "wait    completed, 6 positions recorded",
        "result  shipped book",
    ]
