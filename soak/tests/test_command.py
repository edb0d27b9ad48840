"""The short form of the soak, and how the command fails."""

import subprocess
import sys
from pathlib import Path

import pytest

from soak import __main__ as command
from soak import faults, traffic
from soak.invariants import INVARIANTS
from soak.process import ROOT
from soak.trial import Fault


@pytest.mark.release
@pytest.mark.parametrize(
    "trial", ["kills", "disk", "lock", "crowd", "stuck", "sagas", "component", "deploys", "workers"]
)
def test_every_invariant_holds_under_every_fault(trial):
    arguments = [sys.executable, "-m", "soak", f"--only={trial}", "--orders=64", "--kills=3"]
    arguments += ["--component-kills=3", "--deploys=1", "--faults=75"]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"ok  {name}\n" in done.stdout for name in INVARIANTS)


@pytest.mark.release
def test_an_error_that_the_fault_does_not_excuse_fails_it_and_keeps_the_files(
    monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(traffic, "CLIENTS", ["go"])
    monkeypatch.setattr(faults, "KILLS", Fault("death", lambda trial, _: trial.kill(), "^never"))
    assert command.main([]) == 1
    output = capsys.readouterr().out
    assert "FAILED  the trial reaches its end" in output
    assert "could not connect" in output
    assert Path(output.split()[-1], "runner.db").exists()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [(["--kills", "0"], "1 or more"), (["--orders", "1999"], "2000 or more")],
)
def test_sizes_that_would_prove_nothing_are_refused(arguments, problem, capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments)
    assert problem in capsys.readouterr().err
