"""Every snippet of docs/c.md runs, and prints what it says."""

import itertools
import re
import shutil
import sys
from pathlib import Path

import pytest

from c.tests.toolchain import ROOT, WARNINGS, attempt, library_dir, package_flags, run
from docs.tests.pages import snippets
from wkflow_runner import Runner, Stub

AN_ORDER = """\
running (0 positions)
waiting for approved (3 positions)
sent approved
completed: shipped tea (6 positions)
"""


def promised(code):
    return re.findall(r"prints: (.*)", code)


@pytest.mark.release
@pytest.mark.parametrize("code", snippets("c.md", "sh"), ids=itertools.count())
def test_shell(code, runner, tmp_path):
    for folder in ("c", "examples/c"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    output = run("sh", "-ec", code, cwd=tmp_path, WKFLOW_URL=runner.serve().url)
    assert output.count(AN_ORDER) == 3


@pytest.mark.parametrize("code", snippets("c.md", "c"), ids=itertools.count())
def test_c(code, installed, runner, tmp_path):
    (tmp_path / "main.c").write_text(code)
    run("gcc", "-std=c11", *WARNINGS, "main.c", *package_flags(installed), cwd=tmp_path)
    url, libraries = runner.serve().url, library_dir(installed)
    output = run(tmp_path / "a.out", WKFLOW_URL=url, LD_LIBRARY_PATH=libraries)
    assert output.splitlines() == promised(code)

    if "order-17" in code:
        with Runner({"orders": Stub([{"wait": "approved"}, {"fail": "no tea"}])}) as failing:
            url = failing.serve().url
            done = attempt(tmp_path / "a.out", WKFLOW_URL=url, LD_LIBRARY_PATH=libraries)
        assert (done.returncode, done.stderr) == (1, "the workflow failed: no tea\n")


@pytest.mark.parametrize("code", snippets("c.md", "python"), ids=itertools.count())
def test_python(code, wkflow_c, runner):
    site = Path(wkflow_c.__file__).parents[1]
    output = run(sys.executable, "-c", code, WKFLOW_URL=runner.serve().url, PYTHONPATH=site)
    assert output.splitlines() == promised(code)
