"""The suite as a stranger has it: from the wheel, with no checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from conformance.tests.command import ROOT, unruly

pytestmark = pytest.mark.release


def test_the_wheel_has_the_cases_the_rules_the_python_drivers_and_their_mutants(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    site = tmp_path / "lib" / "site-packages"
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(site)

    def suite(*arguments):
        command = [sys.executable, "-m", "wkflow_conformance", *arguments, "-j", "1"]
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=tmp_path, env=env).returncode

    def passes():
        clients = json.loads((tmp_path / "report.json").read_text())["clients"]
        return {name: column["passed"] for name, column in clients.items()}

    run = ["run", "--case", "frame-from-the-protocol", "--json", "report.json"]
    assert (suite(*run), passes()) == (0, {"python": 1, "python-async": 1})
    assert (suite(*run, *unruly()), passes()) == (1, {"unruly": 0})
    assert "ms since the Unix epoch" in (tmp_path / "report.json").read_text()
    assert suite("mutants", "-k", "has-output-non-zero") == 0
