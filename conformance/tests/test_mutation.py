"""The long mutation run, on a sample."""

import subprocess
import sys

import pytest

from conformance.mutation import __main__ as mutation
from conformance.mutation.changes import changes
from conformance.tests.command import ROOT
from wkflow_conformance._network import dead_port

pytestmark = pytest.mark.release


def test_each_change_is_one_small_step_from_the_source():
    made = {change.module for change in changes("ok = n < 2 and re.match('[ab]{3}', s)")}

    assert made == {
        "ok = n < 2",
        "ok = re.match('[ab]{3}', s)",
        *(f"ok = {test} and re.match('[ab]{{3}}', s)" for test in ["n <= 2", "n < 1", "n < 3"]),
        *(f"ok = n < 2 and re.match('{p}', s)" for p in ["[ab]{2}", "[ab]{4}", "[a]{3}", "[b]{3}"]),
    }


def test_a_survivor_fails_the_run_unless_it_is_explained(monkeypatch, capsys):
    monkeypatch.setattr(mutation, "MODULES", {"_core/address.py": {"A3"}})
    monkeypatch.setattr(mutation, "explained_survivors", set)
    survivor = "address.check_address: _SURROGATE.search(id) -> False"
    sample = [survivor, "('.', '..') -> ('.',)"]

    assert mutation.main(sample) == 1
    assert "killed by id-two-dots" in capsys.readouterr().out
    monkeypatch.setattr(mutation, "explained_survivors", lambda: {survivor})
    assert mutation.main(sample) == 0
    assert "1 of 2 killed; 1 known to survive" in capsys.readouterr().out


def test_a_mutant_cannot_reach_a_port_that_it_was_not_given():
    with dead_port(silent=True) as port:
        code = (
            "import socket; from conformance.mutation.fenced_driver import Fenced; Fenced();"
            f"socket.create_connection(('127.0.0.1', {port}))"
        )
        ran = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)

    assert "that port is not the suite's" in ran.stderr
