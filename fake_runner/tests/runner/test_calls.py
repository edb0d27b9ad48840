"""The four operations, as the instance sees them: what the cases for R1 to R5 leave open."""

import math
import re

import pytest

from fake_runner.tests.flows import Flaky, echo, one_step, waits
from wkflow import Answer, CallError, Request, Status, WorkflowError
from wkflow_runner import Config, Runner, Workflow

MAX_BODY = 16_777_216
UNKNOWN = Answer(404, b"no such workflow instance\n")


def call(runner, method, path, body=b"", address="w/a"):
    return runner.call(Request(address, method, f"/wasmkeep-workflow/v1{path}", body, math.inf))


def test_r1_start_answers_running_and_the_workflow_runs_afterwards(serving):
    step = Flaky()
    runner, client = serving(one_step(step))
    assert client.start("a", b"\xff") == Status("running")
    assert step.calls == 0
    assert client.status("a") == Status("completed", output=b"ok", positions=1)
    history = runner.history("w", "a")
    assert history.input == b"\xff"
    assert re.fullmatch("[0-9a-f]{32}", history.run_id)


@pytest.mark.parametrize(
    "route", ["GET /start", "POST /status", "PUT /cancel", "POST /start/", "post /start", "GET /"]
)
def test_r2_other_routes(serving, route):
    runner, _ = serving(echo)
    assert call(runner, *route.split()) == Answer(404, b"not a workflow path\n")
    assert runner.counts() == {}


@pytest.mark.parametrize(
    "query", ["", "?", "?name", "?xname=61", "?name=6", "?name=zz", "?name=61  62", "?name=ff"]
)
def test_r3_a_bad_event_name_is_refused_before_the_id_is_looked_at(serving, query):
    runner, _ = serving(waits)
    assert call(runner, "POST", f"/event{query}") == Answer(400, b"event name missing\n")


@pytest.mark.parametrize(
    ("query", "name"), [("name=636CC3a9", "clé"), ("name=", ""), ("x=1&name=6100", "a\0")]
)
def test_r3_event_names(started, query, name):
    runner, client = started(lambda wf, _: wf.wait_for_event(name))
    assert call(runner, "POST", f"/event?{query}", b"paid") == Answer(200)
    assert client.result("a") == b"paid"


@pytest.mark.parametrize(
    ("address", "detail"),
    [
        ("W/a", "invalid actor address: class must match [a-z][a-z0-9-]{0,63}"),
        ("w", "invalid actor address: name must be 1 to 256 bytes"),
        ("w/..", "invalid actor address: name must not be . or .."),
        ("w/a/b", "invalid actor address: name must not contain / or control characters"),
        ("other/a", "no such actor class"),
    ],
)
def test_the_runner_checks_addresses_itself(serving, address, detail):
    runner, _ = serving(echo)
    with pytest.raises(CallError) as caught:
        call(runner, "POST", "/start", address=address)
    assert (caught.value.kind, caught.value.detail) == ("invalid-address", detail)


def test_a5_at_and_past_the_limits(serving):
    runner, client = serving(lambda wf, input: str(len(input)))
    assert call(runner, "POST", "/event?name=" + "61" * 31_727) == UNKNOWN
    for path, body in [("/start", bytes(MAX_BODY + 1)), ("/event?name=" + "61" * 31_728, b"")]:
        with pytest.raises(CallError, match="too-large"):
            call(runner, "POST", path, body)
    client.start("a", bytes(MAX_BODY))
    assert client.result("a") == b"16777216"


def test_a_class_has_its_own_settings_and_instances():
    broken = one_step(Flaky(99))
    workflows = {"once": Workflow(broken, max_attempts=1), "usual": broken}
    with Runner(workflows, config=Config(max_attempts=2), clock="manual") as runner:
        for name, attempts in [("once", 1), ("usual", 2)]:
            runner.client(name).start("a")
            assert f"after {attempts} attempt" in runner.run_until_blocked(name, "a").error


async def _not_a_workflow(wf, input):
    pass


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: Runner({"Bad": echo}), ValueError, "class must match"),
        (lambda: Runner([echo]), TypeError, "must map classes"),
        (lambda: Runner({"w": "echo"}), TypeError, "must be a function"),
        (lambda: Runner({"w": _not_a_workflow}), TypeError, "not async"),
        (lambda: Runner({}, clock="fake"), ValueError, "clock must be"),
        (lambda: Runner({}, config={}), TypeError, "must be a Config"),
        (lambda: Config(max_attempts=0), ValueError, "max_attempts must be 1 or more"),
        (lambda: Config(retention_ms=1.5), TypeError, "retention_ms must be int"),
        (lambda: Workflow(echo, attempts=1), TypeError, "attempts"),
    ],
)
def test_a_wrong_argument_is_named(make, error, text):
    with pytest.raises(error, match=text):
        make()


def test_a_closed_runner_says_so_and_ends_a_wait(serving):
    runner, client = serving(echo, clock="real")
    runner.close()
    with pytest.raises(WorkflowError, match="the runner is closed"):
        client.wait("a")
    with pytest.raises(RuntimeError, match="the runner is closed"):
        runner.counts()
