"""How runs end, beyond the cases for R12 to R15 and K6, and what the log says about it."""

import functools
import logging
import subprocess
import sys

import pytest

from fake_runner.tests.flows import Flaky, one_step, script
from wkflow import Status
from wkflow_runner import Fail

MAX_OUTPUT = 16_777_167


@pytest.fixture
def serving(serving):
    """These are the rules of WasmKeep's own runner, which holds no instance."""
    return functools.partial(serving, hold=False)


def test_except_exception_lets_a_suspension_through(started):
    caught = []

    def workflow(wf, input):
        try:
            wf.sleep("nap", 1)
        except Exception as error:
            caught.append(error)

    _, client = started(workflow)
    assert (client.status("a").state, caught) == ("waiting", [])


def test_r14_only_deaths_in_a_row_count_and_waiting_stays_waiting(started):
    bugs = [Flaky(2) for _ in range(3)]

    def workflow(wf, input):
        for bug in bugs:
            wf.sleep("nap", 1)
            bug()

    runner, client = started(workflow, max_attempts=1)
    runner.advance(1)
    assert client.status("a") == Status("waiting", positions=1)
    assert runner.run_until_blocked("w", "a").state == "completed"


@pytest.mark.parametrize("kind", ["step", "sleep"])
def test_r14_endless_recursion_is_the_workflows_death_and_cuts_no_step(started, kind):
    step = Flaky()

    def workflow(wf, input):
        if kind == "step":
            wf.step("s", step)
        else:
            wf.sleep("s", 0)
        workflow(wf, input)

    runner, _ = started(workflow, max_attempts=1)
    assert (
        "3 times without it returning: RecursionError" in runner.run_until_blocked("w", "a").error
    )
    positions = runner.history("w", "a").positions
    assert {position.state for position in positions} == {"done"}
    assert step.calls == sum(position.attempts for position in positions)


def test_r15_a_run_out_of_budget_goes_on_in_a_new_run(started):
    states = []

    def workflow(wf, input):
        states.append(runner.history("w", "a").instance.state)
        return script("sleep:nap", "step:a", "step:b", "step:c")(wf, input)

    runner, client = started(workflow, run_budget_ms=0)
    runner.advance(1_000)
    assert client.result("a") == b"done"
    assert states == ["running", "waiting", "running", "running"]


@pytest.mark.parametrize(
    ("returned", "status"),
    [
        (None, Status("completed", output=b"")),
        ("é", Status("completed", output=b"\xc3\xa9")),
        (bytearray(b"x"), Status("completed", output=b"x")),
        ({"ok": 1}, Status("completed", output=b'{"ok":1}')),
    ],
)
def test_outputs(started, returned, status):
    _, client = started(lambda wf, _: returned)
    assert client.status("a") == status


def test_k6_the_largest_output_can_be_read_and_a_larger_one_fails(serving):
    _, client = serving(lambda wf, input: bytes(int(input)))
    client.start("at", str(MAX_OUTPUT))
    client.start("past", str(MAX_OUTPUT + 1))
    assert len(client.result("at")) == MAX_OUTPUT
    assert "the limit is 16777167" in client.status("past").error


def test_k6_a_long_error_is_cut_on_a_character_boundary(started):
    def workflow(wf, input):
        raise Fail("é" * 9_000_000)

    _, client = started(workflow)
    assert len(client.status("a").error) == MAX_OUTPUT // 2


def test_the_log_has_a_line_for_each_change_and_a_traceback_for_each_failure(serving, caplog):
    runner, client = serving(one_step(Flaky(1)), retention_ms=1)
    with caplog.at_level(logging.INFO, "wkflow_runner"):
        client.start("a")
        client.send_event("a", "changes nothing")
        runner.advance(2_000)
    assert caplog.messages == [
        "w/a: running",
        'w/a: attempt 1 of step "only" failed: boom 1; next at 2026-01-01 00:00:01.000 UTC',
        "w/a: waiting until 2026-01-01 00:00:01.000 UTC",
        "w/a: completed",
        "w/a: deleted after its retention",
    ]
    assert "Traceback" in caplog.text
    assert "flows.py" in caplog.text


def test_an_exception_cannot_act_on_a_terminal_or_pass_for_a_line_of_the_log(started, caplog):
    def workflow(wf, input):
        raise ValueError(input.decode())

    _, client = started(workflow, "\x1b[2J\n12:00:00 w/b: completed")
    client.status("a")
    assert "ValueError: \\x1b[2J" in caplog.records[0].exc_text
    assert "\x1b" not in caplog.records[0].exc_text + caplog.messages[0]
    assert "\n" not in caplog.messages[0]
    assert all(line.startswith("  | ") for line in caplog.records[0].exc_text.split("\n"))


def test_a_workflows_imports_load_the_engine_alone():
    code = """
import sys
from wkflow_runner import Fail, Retry, Run
ours = [m for m in sys.modules if m.startswith("wkflow_") and "._engine" not in m]
print(ours, {"sqlite3", "httpx", "asyncio", "cattrs"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "['wkflow_runner'] set()\n"
