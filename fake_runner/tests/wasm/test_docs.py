"""The snippets of docs/components.md run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from examples.actors.build import example
from fake_runner.tests.cli.conftest import folder, serve  # noqa: F401
from wkflow import Client

PAGE = (Path(__file__).parents[3] / "docs/components.md").read_text()
PAGE = PAGE.partition("## Clients inside actors")[0]


def snippets(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def orders_wasm(folder):  # noqa: F811
    (folder / "orders.wasm").symlink_to(example("orders"))


def test_the_command(serve):  # noqa: F811
    [(program, command, *arguments)] = map(shlex.split, snippets("sh"))
    assert (program, command) == ("wkflow-runner", "serve")
    with Client("orders", url=serve(*arguments).url) as orders:
        orders.start("o-1", "item=tea;cooloff_ms=0")
        orders.send_event("o-1", "approved")
        assert orders.result("o-1") == b"shipped tea"


def test_the_tests():
    Path("test_page.py").write_text("\n\n".join(snippets("python")))
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
