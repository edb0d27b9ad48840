"""Cases that must fail: proof that each kind of assertion is really checked."""

from pathlib import Path

from conformance.tests.command import unruly, verdicts

MESSAGE = "the error is of the right kind, but its message differs"
EVENTS = "the runner recorded other events: one is missing, repeated or changed"
DELIVERED = "the error says that nothing was delivered, but the request may have arrived"
PROBLEMS = {
    "result": 'the client reported "unknown", but must report success',
    "kind": 'the client reported "unknown", but must report "finished"',
    "not-malformed": "the client reported a status, but must report a malformed status",
    "state": "the status has the wrong state",
    "wake-at": "the status has the wrong wake_at",
    "wake-at-left-out": "the status has the wrong wake_at",
    "wake-at-from-the-clock": "the status has the wrong wake_at",
    "waiting-for": "the status has the wrong waiting_for",
    "output": "the status has the wrong output",
    "error": "the status has the wrong error",
    "positions": "the status has the wrong positions",
    "reached": "the wait says that it reached its goal, but its deadline passed first",
    "status": "the error has the wrong HTTP status",
    "message": MESSAGE,
    "message-cut-though-the-client-holds-it-whole": MESSAGE,
    "undelivered": "the error must say that nothing was delivered, but does not",
    "delivered": DELIVERED,
    "delivered-in-a-core-case": DELIVERED,
    "is-held": "the status has the wrong is_held",
    "progress": "the client reported the wrong progress",
    "returned": "the client reported the wrong output",
    "shows": "the message does not name the cause",
    "rejected": "this URL must be rejected, but the client accepted it",
    "rejected-but-answered": "this URL must be rejected, but the client accepted it",
    "rejected-token": "this token must be rejected, but the client accepted it",
    "accepted": "these settings are valid, but the client rejected them",
    "one-of-many-threads": 'the client reported a call error, but must report "unknown"',
    "never-shows": "the message gives away a secret",
    "no-request": "no request reached the runner",
    "a-request": "nothing may be sent, but a request reached the runner",
    "too-few-requests": "the client gave up, but must try again",
    "too-many-requests": "the client tried again, but must give up",
    "event-sent-twice": "the event was sent 2 times, but must be sent only once",
    "too-few-polls": "the wait stopped polling too soon",
    "request-line": "the request has the wrong method or URL",
    "request-body": "the request has the wrong body",
    "header-there": "the request's host header must not be sent",
    "header-missing": "the request's authorization header is missing",
    "pause": "the client did not pause long enough between requests",
    "connections": "the client used a connection again where it must open a new one",
    "too-quick": "it ended too soon",
    "too-slow": "it took too long",
    "too-early": "the workflow got there too soon",
    "stored-exists": "the runner is wrong about whether the instance exists",
    "stored-input": "the runner recorded another input",
    "stored-events": EVENTS,
    "stored-events-of-no-instance": EVENTS,
    "stored-ledger": "the order's steps made other entries in the ledger",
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
    greeting = '{"protocol":1,"features":["exact-messages","short-messages"]}'
    Path("cases.toml").write_text(
        '[long]\nrules = ["E8"]\nexpect = { call = "<00><506*m>\\u20AC", undelivered = false }'
    )
    _, report = command.report("run", *unruly(greeting), "--cases", "cases.toml")

    expected = report["clients"]["unruly"]["results"]["long"]["expected"]
    assert expected == '{ call = "\\uFFFD<506*m>", undelivered = false }'


def test_a_core_case_takes_any_wording_and_a_cautious_client(command):
    case = 'rules = ["E9"]\nreply = { call_error = "too-large" }\n'
    case += 'expect = { call = "other words", undelivered = true }\n'
    Path("cases.toml").write_text(f'[core]\ncore = "data"\n{case}[exact]\n{case}')
    _, report = command.report("run", "--client", "python", "--cases", "cases.toml", "-j", 1)

    assert verdicts(report, "python") == {"core": "passed", "exact": "failed"}
