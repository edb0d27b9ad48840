"""The plugin as a user meets it: found by its entry point, in a run of pytest of its own."""

import re
import subprocess
import sys

import pytest

USERS_TESTS = """
import os, sys, time
import pytest

def test_unused():
    loaded = [name for name in sys.modules if name.startswith(("wkflow", "sqlite3"))]
    assert sorted(loaded) == ["wkflow_runner", "wkflow_runner._pytest_plugin"]

def nap(wf, input):
    wf.step("prepare", lambda: "ready")
    wf.sleep("nap", 86_400_000)
    return "rested"

runners = []

def test_served(workflow_runner):
    from wkflow import Client
    runner = workflow_runner({"naps": nap}, serve=True)
    runners.append(runner)
    runner.mocks.step("naps", "prepare", "mocked")
    with Client("naps", url=os.environ["WKFLOW_URL"]) as naps:
        naps.start("a")
        runner.advance(86_400_000)
        assert naps.result("a") == b"rested"

def test_cleaned_up():
    assert "WKFLOW_URL" not in os.environ
    with pytest.raises(RuntimeError, match="closed"):
        runners[0].counts()

def test_due_work_may_still_match_a_mock(workflow_runner):
    runner = workflow_runner({"naps": nap})
    runner.mocks.step("naps", "prepare", "mocked")
    runner.client("naps").start("a")

def test_closed_early(workflow_runner):
    workflow_runner({"naps": nap}, clock="real").close()

def test_assertion(workflow_runner):
    naps = workflow_runner({"naps": nap}).client("naps")
    for n in range(25):
        naps.start(f"n{n:02}")
    assert naps.status("n00").is_finished

def test_in_a_with_block(workflow_runner):
    with workflow_runner({"naps": nap}) as runner:
        runner.client("naps").start("within")
        assert runner.client("naps").status("within").is_finished

def test_misspelt_mock(workflow_runner):
    workflow_runner({"naps": nap}).mocks.step("naps", "prepear", 1)

def test_reads_the_time(workflow_runner):
    runner = workflow_runner({"clock": lambda wf, _: str(int(time.time()))}, strict=True)
    runner.client("clock").start("a")
"""


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    (folder / "test_user.py").write_text(USERS_TESTS)
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:hypothesispytest"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_each_test_ends_as_it_should(output):
    outcomes = re.findall(r"^(PASSED|FAILED|ERROR) test_user.py::test_(\w+)", output, re.M)
    assert outcomes == [
        ("PASSED", "unused"),
        ("PASSED", "served"),
        ("PASSED", "cleaned_up"),
        ("PASSED", "due_work_may_still_match_a_mock"),
        ("PASSED", "closed_early"),
        ("FAILED", "assertion"),
        ("FAILED", "in_a_with_block"),
        ("FAILED", "misspelt_mock"),
        ("FAILED", "reads_the_time"),
    ], output


def test_a_failing_test_prints_the_histories(output):
    assert "- workflow histories -" in output
    assert "naps/n00: waiting until 2026-01-02 00:00:00.000 UTC" in output
    assert 'step "prepare": done, "ready"' in output
    assert "Only the first 20 instances are shown." in output
    assert "naps/n20" not in output
    assert "naps/within: waiting until" in output


def test_unmatched_mocks_and_violations_are_named(output):
    assert 'a mock never matched: a result for step "prepear" of naps' in output
    assert "strict mode: clock/a: it reads the time outside a step, at " in output


def test_every_public_name_loads_without_pytest():
    code = "import sys; sys.modules['pytest'] = None; from wkflow_runner import *; RunnerFactory"
    subprocess.run([sys.executable, "-c", code], check=True)
