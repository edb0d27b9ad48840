"""Cases that must fail: proof that each kind of assertion is really checked."""

from pathlib import Path

from conformance.tests.command import unruly, verdicts

PROBLEMS = {
    "result": "wrong result",
    "kind": "wrong kind",
    "state": "wrong state",
    "wake-at": "wrong wake_at",
    "wake-at-left-out": "wrong wake_at",
    "wake-at-from-the-clock": "wrong wake_at",
    "waiting-for": "wrong waiting_for",
    "output": "wrong output",
    "error": "wrong error",
    "positions": "wrong positions",
    "reached": "wrong reached",
    "status": "wrong status",
    "message": "wrong message",
    "message-cut-though-the-client-holds-it-whole": "wrong message",
    "undelivered": "wrong undelivered",
    "rejected": "wrong result",
    "one-of-many-threads": "wrong kind",
    "never-shows": "the message shows too much",
    "too-few-requests": "wrong number of requests",
    "too-many-requests": "wrong number of requests",
    "request-line": "wrong request line",
    "request-body": "wrong request body",
    "header-there": "wrong host header",
    "header-missing": "wrong authorization header",
    "pause": "too short a pause",
    "connections": "wrong number of connections",
    "too-quick": "wrong duration",
    "too-slow": "wrong duration",
    "too-early": "too early",
    "stored-exists": "wrong stored.exists",
    "stored-input": "wrong stored.input",
    "stored-events": "wrong stored.events",
    "stored-events-of-no-instance": "wrong stored.events",
    "stored-ledger": "wrong stored.ledger",
}
MUST_FAIL = ["--cases", Path(__file__).with_name("must_fail.toml"), "--client", "python", "-j", 1]


def test_each_wrong_case_fails_for_its_own_reason(command):
    ran, report = command.report("run", *MUST_FAIL)

    assert ran.status == 1
    assert set(verdicts(report, "python").values()) == {"failed"}
    results = report["clients"]["python"]["results"]
    assert {name: one["problem"].partition(": ")[2] for name, one in results.items()} == PROBLEMS


def test_a_failure_shows_expected_actual_the_wire_and_how_to_rerun_it(command):
    ran = command("run", *MUST_FAIL, "--case", "too-many-requests", "--case", "waiting-for")

    assert 'expected: { state = "waiting", waiting_for = ["b", "a"], positions = 0 }' in ran.out
    assert 'actual: { state = "waiting", waiting_for = ["a", "b"], positions = 0 }' in ran.out
    assert ran.out.count("> GET /call/orders/o-1/wasmkeep-workflow/v1/status") == 3
    assert "< 502\n" in ran.out
    assert '< 404 [wkflow-relayed: 1] "no such workflow instance\\n"' in ran.out
    assert "--client python --case waiting-for\n" in ran.out


def test_a_failure_shows_the_settings_of_its_case(command):
    settings = 'client = { url = "127.1:{port}" }\nenv = { A = "b" }\nrunner = { token = "t" }'
    Path("cases.toml").write_text(f'[mine]\nrules = ["H1"]\nexpect = "ok"\n{settings}')
    _, report = command.report("run", *unruly(), "--cases", "cases.toml")

    assert report["clients"]["unruly"]["results"]["mine"]["trace"].splitlines()[:3] == [
        'with client { url = "127.1:{port}" }',
        'with env { A = "b" }',
        'with runner { token = "t" }',
    ]


def test_a_driver_that_makes_its_answers_up_does_not_pass(command):
    ran, report = command.report("run", *unruly(), "-k", "E1", "-j", 1)

    assert ran.status == 1
    assert report["clients"]["unruly"]["passed"] == 0


def test_a_driver_with_short_messages_is_held_to_them(command):
    greeting = '{"protocol":1,"features":["short-messages"]}'
    Path("cases.toml").write_text(
        '[long]\nrules = ["E8"]\nexpect = { call = "<00><506*m>\\u20AC", undelivered = false }'
    )
    _, report = command.report("run", *unruly(greeting), "--cases", "cases.toml")

    expected = report["clients"]["unruly"]["results"]["long"]["expected"]
    assert expected == '{ call = "\\uFFFD<506*m>", undelivered = false }'
