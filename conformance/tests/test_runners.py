"""``run --runner``. The cases themselves meet the components in test_matrix.py."""

import re
import shlex
from pathlib import Path

from conformance.tests.command import verdicts
from wkflow_conformance._cases.loading import load_cases
from wkflow_conformance._cases.model import on_other_runners
from wkflow_conformance._stage import FakeStage

CASES = """
[defaults]
rules = ["R1"]
do = "start"
input = "item=lamp"
expect = { state = "running" }
[right]
stored = { ledger = ["reserve:lamp"] }
[wrong]
stored = { ledger = [] }
"""


def test_the_report_has_a_row_for_each_runner(command):
    Path("mine.toml").write_text(CASES)
    arguments = ["run", "--client", "python", "--cases", "mine.toml", "-j", 1]
    ran, report = command.report(*arguments, "--runner", "fake,component")

    assert re.search(r"runner: fake +✓1 ✗1 *\n +R the runner: component +✓1 ✗1", ran.out)
    runners = report["clients"]["python"]["runners"]
    assert {name: tally["failed"] for name, tally in runners.items()} == {"fake": 1, "component": 1}

    (rerun,) = re.findall(r"rerun: wkflow-conformance (.*@component)\n", ran.out)
    assert verdicts(command.report(*shlex.split(rerun))[1], "python") == {
        "wrong@component": "failed"
    }


def test_a_component_case_is_served_by_a_component():
    case, _ = on_other_runners(c for c in load_cases() if c.name == "order-is-started-once")
    with FakeStage(case) as stage:
        assert list(stage._runner.core.components.classes) == ["orders"]


def test_a_runner_must_exist(command):
    assert (
        "--runner takes one or more of fake, component, workers"
        in command("run", "--runner", "real").err
    )
