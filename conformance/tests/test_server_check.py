"""``wkflow-conformance server``, on fakes that tell the truth and on fakes broken on purpose."""

import re
from pathlib import Path

import pytest

from conformance.tests.command import verdicts
from wkflow_conformance._cases.notation import show
from wkflow_runner import Runner, Workflow
from wkflow_runner.orders import Orders


def failed(report):
    return {name for name, verdict in verdicts(report, "python").items() if verdict != "passed"}


@pytest.mark.parametrize("k1", [pytest.param(False, marks=pytest.mark.release), True])
def test_the_fake_passes(command, k1):
    with Runner({"orders": Orders(stale_wake_at=k1)}) as runner:
        ran, report = command.report("server", runner.serve().url, "-j", 3)

    assert failed(report) == set(), ran.out
    assert ran.status == 0
    assert report["cases"] >= 20


def test_each_run_has_new_ids(command, runner):
    url = runner.serve().url
    for _ in range(2):
        assert command("server", url, "-k", "ships-an-approved-order").status == 0

    assert runner.counts()["orders"]["completed"] == 2


def test_a_token_and_a_ca_file_are_used_and_the_token_is_never_shown(
    command, runner, monkeypatch, tls
):
    arguments = ["--ca-file", tls.ca_file, "-j", 1, "-k", "no-such-instance", "-k", "own-words"]
    # What a case means by <ff> or {run} must not be read into a user's token.
    token = "s3cret<ff>{run}"

    url = runner.serve(token=token, tls=tls.context).url
    monkeypatch.setenv("WKFLOW_TOKEN", token)
    assert command("server", url, *arguments).status == 0
    ran, report = command.report("server", url, *arguments, "--token", "mistyped")

    assert ran.status == 1
    assert "HTTP 401: wrong token" in ran.out
    assert "mistyped" not in f"{ran}{report}"


def changed(**methods):
    """The orders example, on an engine that does these things differently."""
    orders = Orders()

    class Engine:
        def __init__(self, wf):
            self._wf = wf

        def __getattr__(self, name):
            real = getattr(self._wf, name)
            return lambda *args: methods[name](real, *args) if name in methods else real(*args)

    return Workflow(lambda wf, input: orders(Engine(wf), input))


def twice(real, name, function):
    return real(name, lambda key: [function(key), function(key)][1])


def canned(operation, status, headers=(("wkflow-relayed", "1"),)):
    headers = [list(header) for header in headers]
    return {"kind": "answer", "operation": operation, "status": status, "headers": headers}


# For each flaw: the workflow, the network fault, the case that finds it, and what that case sees.
BROKEN = {
    "sleeps-too-long": (
        changed(sleep=lambda real, name, ms: real(name, ms * 2)),
        None,
        "reports-a-sleep",
        "wrong wake_at",
    ),
    "runs-steps-twice": (changed(step_keyed=twice), None, "runs-no-step-twice", "reserve:lamp#2"),
    "takes-a-timeout-for-an-event": (
        changed(wait_for_event=lambda real, *args: real(*args) or b""),
        None,
        "keeps-no-event",
        'actual: { state = "completed"',
    ),
    "takes-an-empty-payload-for-a-timeout": (
        changed(wait_for_event=lambda real, *args: real(*args) or None),
        None,
        "before-the-wait",
        'actual: { state = "failed", error = "not approved in time',
    ),
    "accepts-any-event": (Orders(), canned("event", 200), "no-such-instance", 'actual: "ok"'),
    "drops-its-header": (Orders(), canned("status", 404, ()), "no-such-instance", "HTTP 404"),
    "refuses-cancels": (Orders(), canned("cancel", 409), "after-a-cancel", 'actual: "finished"'),
}


@pytest.mark.release
@pytest.mark.parametrize(("workflow", "fault", "case", "seen"), BROKEN.values(), ids=BROKEN)
def test_a_broken_server_fails(command, workflow, fault, case, seen):
    with Runner({"orders": workflow}) as runner:
        server = runner.serve()
        server.add_faults([{**fault, "times": None}] if fault else [])
        ran, report = command.report("server", server.url, "-k", case)

    assert ran.status == 1
    assert list(verdicts(report, "python").values()) == ["failed"]
    assert seen in ran.out
    assert f"rerun: wkflow-conformance server {server.url} --client python --case" in ran.out


def test_a_failure_shows_the_real_id_and_the_frame_that_the_server_sends(command, runner):
    server = runner.serve()
    server.add_faults([{**canned("status", 200), "body": b"\0\0\0\x06paused", "times": None}])
    ran = command("server", server.url, "-k", "no-such-instance")

    (id,) = re.findall(r'trace: status { id = "(conformance-[0-9a-f]+)" }', ran.out)
    assert f'afterwards {{ line = "GET /call/orders/{id}/wasmkeep-workflow/v1/status" }}' in ran.out
    assert '= { http = 200, relayed = true, body = "<00000006>paused" }' in ran.out


@pytest.mark.parametrize("client", ["python", "python-async"])
def test_a_failure_shows_what_the_client_sent_and_got(command, runner, client):
    Path("cases.toml").write_text(
        """
        [polls]
        rules = ["R1"]
        portable = true
        steps = [
          { do = "start", input = "item=<ff>", expect = { state = "running" } },
          { do = "wait", expect = { state = "completed", reached = true } },
        ]
        """
    )
    running = b"\0\0\0\x07running" + bytes(36)
    server = runner.serve()
    # Each is used up by the time that the suite takes its own look.
    server.add_faults([{**canned("status", 200), "body": running, "times": 20}])
    server.add_faults([{**canned("status", 418, ()), "body": "a teapot"}])
    ran = command("server", server.url, "--client", client, "--cases", "cases.toml")

    (id,) = set(re.findall(r"conformance-[0-9a-f]+", ran.out))
    target = f"/call/orders/{id}/wasmkeep-workflow/v1"
    wire = [line.strip() for line in ran.out.splitlines() if line.strip().startswith(("<", ">"))]
    assert wire == [
        f'> POST {target}/start "item=<ff>"',
        f"< 200 {show(running)}",
        f"> GET {target}/status (20 times)",
        f"< 200 {show(running)}",
        f"> GET {target}/status",
        "< call error failed: HTTP 418: a teapot",
    ]


def test_a_wrong_url_is_refused_without_its_password(command):
    ran = command("server", "http://me:hunter2@127.0.0.1:1")

    assert ran.status == 2
    assert "invalid url" in ran.err
    assert "hunter2" not in ran.err
