"""Runs the ``go`` on PATH."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

MODULE = Path(__file__).resolve().parents[1]

SETTINGS = {
    "GOTOOLCHAIN": "local",
    "GOGC": "400",  # The compiler spends much of its time collecting garbage.
    "GOWORK": "off",
    "GOPROXY": "off",  # So a dependency beyond the standard library fails the build.
    "GOFLAGS": "-buildvcs=false -vet=off",  # The lint session vets, once for all builds.
}


def go(*arguments: str | Path, cwd: Path = MODULE, **env: str) -> str:
    """The standard output of a command that must succeed."""
    if shutil.which("go") is None:
        pytest.fail("there is no go on PATH: install Go 1.25 or later")
    done = subprocess.run(
        ["go", *arguments],
        cwd=cwd,
        env={**os.environ, **SETTINGS, **env},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
