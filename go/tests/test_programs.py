"""The example and the snippets of docs/go.md, as modules of a user's outside the checkout."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from docs.tests.pages import snippets
from go.tests.toolchain import MODULE, go
from wkflow_runner import Runner

[INSTALL] = snippets("go.md", "sh")
[PROGRAM, TEST] = snippets("go.md", "go")


@pytest.fixture
def module(tmp_path: Path) -> Path:
    go("mod", "init", "shop", cwd=tmp_path)
    _, *arguments = shlex.split(INSTALL)
    go(*(word.replace("/path/to/checkout/go", str(MODULE)) for word in arguments), cwd=tmp_path)
    return tmp_path


def test_the_example_takes_an_order_through(tmp_path: Path, runner: Runner) -> None:
    url = runner.serve().url
    copy = shutil.copytree(MODULE.parent / "examples/go", tmp_path / "example")
    go("mod", "edit", "-replace", f"wkflow={MODULE}", cwd=copy)
    go("build", "-o", "order", ".", cwd=copy)

    def run(url: str) -> subprocess.CompletedProcess[str]:
        env = {**os.environ, "WKFLOW_URL": url}
        return subprocess.run([copy / "order"], env=env, capture_output=True, text=True)

    done = run(url)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line.partition(": ")[2] for line in done.stdout.splitlines()] == [
        "running",
        'waiting for ["approved"]',
        'completed with "shipped lamp"',
    ]

    astray = run(url + "/elsewhere")
    assert astray.returncode == 1
    assert "failed: HTTP 404" in astray.stderr


def test_the_program_in_the_docs(module: Path, runner: Runner) -> None:
    (module / "main.go").write_text(PROGRAM, "utf-8")
    assert go("run", ".", cwd=module, WKFLOW_URL=runner.serve().url) == "shipped lamp\n"


def test_the_test_in_the_docs(module: Path) -> None:
    (module / "shop_test.go").write_text(TEST, "utf-8")
    assert "--- PASS: TestAnOrderLapses" in go("test", "-v", cwd=module)
