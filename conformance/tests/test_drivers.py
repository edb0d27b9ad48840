"""Drivers that exit, hang, print junk or do not build; and runs in which nothing is checked."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.tests.command import UNRULY, cases_for_ids, unruly, verdicts
from fake_runner.tests.http.wire import eventually

CRASHES = {
    "exits": "exited with status 1",
    "is-killed": "was ended by signal 9",
    "prints-text": "printed junk (it is not JSON): hello \\x1b[2J",
    "prints-a-list": "printed junk (it is not an object)",
    "prints-deep-json": "printed junk",
    "prints-bad-hex": "printed junk (non-hexadecimal",
    "prints-a-wrong-type": '"undelivered" must be true or false',
    "leaves-a-key-out": '"waiting_for" is missing',
    "prints-another-result": "result must be ok, status, progress",
    "prints-twice": "printed junk",
    "prints-for-ever": "printed junk with no end",
}


def have_ended(pids_file):
    pids = Path(pids_file).read_text().replace(" ", ",")
    states = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
    return all(state.startswith("Z") for state in states.stdout.split())


def write_manifest(text, folder="mine"):
    path = Path("conformance/drivers", folder, "driver.toml")
    path.parent.mkdir()
    path.write_text(f"[drivers.{folder}]\nrun = {json.dumps(UNRULY)}\n{text}")
    return path


def test_a_crash_costs_one_case_and_the_driver_is_started_again(command):
    ids = [id for crash in CRASHES for id in (crash, f"after-{crash}")]
    ran, report = command.report("run", *unruly(), *cases_for_ids(*ids), "-j", 1)

    column = report["clients"]["unruly"]
    assert ran.status == 1
    assert (column["passed"], column["failed"], column["crashed"]) == (len(CRASHES),) * 3
    for id, problem in CRASHES.items():
        assert problem in column["results"][id]["problem"]
    assert "alert(1)" in column["results"]["exits"]["output"]


def test_a_driver_that_hangs_is_ended_with_its_children(command):
    arguments = [*unruly(), *cases_for_ids("hangs", "next"), "-j", 1, "--timeout", 3]
    ran, report = command.report("run", *arguments)

    assert verdicts(report, "unruly") == {"hangs": "crashed", "next": "passed"}
    assert "the driver hung for 3 s" in ran.out
    assert eventually(lambda: have_ended("hangs.pids"))


def test_a_driver_that_always_hangs_is_given_up_on(command, monkeypatch):
    monkeypatch.setattr("wkflow_conformance._running._MOST_HANGS_IN_A_ROW", 2)
    ids = cases_for_ids("hangs-1", "hangs-2", "hangs-3", "hangs-4", "hangs-5")
    ran, report = command.report("run", *unruly(), *ids, "-j", 2, "--timeout", 3)

    assert ran.status == 1
    assert "unruly: 2 crashed, 3 not run" in ran.out
    assert report["ok"] is False


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_still_reports_and_leaves_no_driver(command, interrupt):
    arguments = [*unruly(), *cases_for_ids("first", "hangs", "last"), "-j", "1", "--json", "r.json"]
    with subprocess.Popen(
        [sys.executable, "-m", "wkflow_conformance", "run", *arguments],
        stdout=subprocess.PIPE,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as suite:
        assert eventually(Path("hangs.pids").exists)
        suite.send_signal(interrupt)
        assert b"not run" in suite.communicate()[0]

    assert suite.returncode == 130
    report = json.loads(Path("r.json").read_text())
    assert verdicts(report, "unruly") == {"first": "passed", "hangs": "not run", "last": "not run"}
    assert eventually(lambda: have_ended("hangs.pids"))


@pytest.mark.parametrize(
    ("driver", "problem"),
    [
        ("x=./no-such-program", "cannot run ./no-such-program: No such file or directory"),
        ("x=true", "the driver exited with status 0"),
        (unruly("hello", name="x")[1], "printed junk"),
        (unruly('{"protocol":2,"features":[]}', name="x")[1], "protocol must be 1"),
        (
            unruly('{"protocol":1,"features":["htp"]}', name="x")[1],
            "the features are http, ",
        ),
    ],
)
def test_a_driver_that_does_not_start_fails_its_column_alone(command, driver, problem):
    ran, report = command.report("run", "--driver", driver, *unruly(), *cases_for_ids("a", "b"))

    assert ran.status == 1
    assert problem in ran.out
    assert [(one["passed"], one["failed"]) for one in report["clients"].values()] == [
        (0, 2),
        (2, 0),
    ]


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        ('build = [["no-such-compiler"]]', "the build cannot run no-such-compiler"),
        ('build = [["sh", "-c", "echo line $((1+2)) is wrong; false"]]', "line 3 is wrong"),
        ('build = [["true"]]\nsources = ["gone"]', "its manifest lists gone"),
    ],
)
def test_a_build_that_fails_fails_the_column(command, manifest, problem):
    write_manifest(manifest)
    ran, report = command.report("run", "--client", "mine", *cases_for_ids("a"))

    assert (ran.status, report["clients"]["mine"]["failed"]) == (1, 1)
    assert problem in ran.out


def test_a_build_is_repeated_only_when_its_sources_change(command):
    build = 'build = [["sh", "-c", "cat {root}/source >> {build}/log; echo $X >> {build}/log"]]'
    write_manifest(f'{build}\nsources = ["source"]\nenv = {{ X = "!" }}')
    for source in ["one", "one", "two"]:
        Path("source").write_text(source)
        assert command("run", "--client", "mine", *cases_for_ids("a")).status == 0

    assert Path("build/conformance/mine/log").read_text() == "one!\ntwo!\n"


def test_every_driver_of_the_checkout_runs_by_default(command, monkeypatch):
    write_manifest("")
    monkeypatch.chdir("conformance")
    _, report = command.report("run", *cases_for_ids("a"))

    assert list(report["clients"]) == ["python", "python-async", "mine"]


def test_a_known_failure_must_still_fail(command):
    Path("known.toml").write_text('is-wrong = "a bug"\r\nmended = "old"\r\n', "utf-8-sig")
    arguments = [
        *unruly(),
        *cases_for_ids("is-wrong", "mended"),
        "--known-failing=unruly=known.toml",
    ]

    ran, report = command.report("run", *arguments)
    assert ran.status == 1
    assert verdicts(report, "unruly") == {"is-wrong": "known to fail", "mended": "failed"}
    assert "it passed, so take it off the list of known failures (old)" in ran.out


def test_known_failures_pass_only_beside_a_case_that_passed(command):
    Path("known.toml").write_text('is-wrong = "a bug"')
    arguments = [*unruly(), *cases_for_ids("is-wrong", "fine"), "--known-failing=unruly=known.toml"]

    both, alone = command("run", *arguments), command("run", *arguments, "-k", "is-wrong")
    assert (both.status, alone.status) == (0, 1)
    assert both.out.endswith("PASSED: 2 cases, 1 client (1 known to fail)\n")
    assert alone.out.endswith("FAILED: unruly: nothing passed\n")


def test_a_known_failure_must_name_a_case(command):
    write_manifest('known_failing = { id-dots = "a bug" }')
    ran = command("run", "--client", "mine")

    assert ran.status == 2
    assert "'id-dots' does not exist; did you mean id-dot?" in ran.err


def test_a_run_of_no_case_fails(command):
    ran, report = command.report("run", *unruly(), "-k", "no-such-case")

    assert (ran.status, report["cases"], report["ok"]) == (1, 0, False)
    assert "FAILED: nothing ran" in ran.out


def test_a_case_for_servers_is_not_dropped_in_silence(command):
    ran = command("run", *unruly(), "--case", "id-dot", "--case", "server-starts-nothing-on-a-get")

    assert ran.status == 2
    assert "is not one that run can run" in ran.err


def test_a_column_that_is_all_unsupported_fails(command):
    greeting = '{"protocol":1,"features":[],"max_body_bytes":9,"max_body_reason":"a thin pipe"}'
    cases = ["--case", "input-at-the-limit", "--case", "token-given"]
    ran, report = command.report("run", *unruly(greeting), *cases)

    assert (ran.status, report["clients"]["unruly"]["unsupported"]) == (1, 2)
    assert "unsupported (unruly 1): bodies over 9 bytes: a thin pipe" in ran.out
    assert "unsupported (unruly 1): the driver does not declare http" in ran.out
    assert "FAILED: unruly: nothing ran" in ran.out


def test_the_users_own_settings_do_not_reach_a_driver(command, monkeypatch):
    for name in ("WKFLOW_URL", "WKFLOW_TOKEN", "HTTP_PROXY"):
        monkeypatch.setenv(name, "the-users")
    driver = shlex.join(["sh", "-c", f"env > env.txt; exec {shlex.join(UNRULY)}"])

    assert command("run", "--driver", f"x={driver}", *cases_for_ids("a")).status == 0
    assert "WKFLOW_URL=http://127.0.0.1:" in Path("env.txt").read_text()
    assert "the-users" not in Path("env.txt").read_text()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--client", "cobol"], "there is no client 'cobol': the clients are python, python-async"),
        (["--driver", "just-a-name"], "--driver takes NAME=COMMAND"),
        (["--driver", "x=it's"], "No closing quotation"),
        (["--client", "python", "--driver", "python=true"], "two clients are named python"),
        (["--known-failing", "nobody=file"], "--known-failing takes NAME=FILE"),
        (["--case", "b"], "case 'b' does not exist"),
        (["-k", "a", "-k", "zz"], "-k 'zz' matches no case"),
        (["--json", "r", "--junit", "./r"], "--junit would overwrite r"),
        (["--html", "cases.toml"], "--html would overwrite cases.toml"),
        (["--json", "k", "--known-failing", "python=k"], "--json would overwrite k"),
        (["--cases", "missing.toml"], "cannot read missing.toml: No such file"),
        (["--html", "conformance"], "cannot write conformance: Is a directory"),
    ],
)
def test_a_wrong_argument_is_named(command, arguments, problem):
    ran = command("run", *cases_for_ids("a"), *arguments)

    assert (ran.status, ran.out) == (2, "")
    assert problem in ran.err


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        ("biuld = []", 'unknown field "biuld"'),
        ('build = ["make"]', '"build[0]" must be an array'),
        ("build = [[]]", "a command is a list of strings"),
        ('build = [["a\\u0000"]]', "no command or variable can hold NUL"),
        ('sources = ["../up"]', '"sources" must be paths within the root'),
        ("build = [", "is not TOML"),
    ],
)
def test_a_wrong_manifest_is_named(command, manifest, problem):
    path = write_manifest(manifest)
    ran = command("run", *cases_for_ids("a"))

    assert ran.status == 2
    assert str(path) in ran.err
    assert problem in ran.err
