"""`list`, `history`, `replay` and `fork`, against a server and against a database."""

import json
import shlex
import subprocess
from typing import NamedTuple

import pytest

from wkflow_runner import Archive, History, Runner
from wkflow_runner._cli import main

CODE = """
import pathlib

def effect():
    pathlib.Path("a-step-ran").touch()

def same(wf, input):
    print("noise")
    wf.step("look-up", effect)
    wf.wait_for_event("confirmed", 1000)
    wf.step("pay\\x1b", effect)

def renamed(wf, input):
    wf.step("find", effect)

def one_argument(wf): ...
async def asynchronous(wf, input): ...
number = 3
"""
ODD_ID = "b %2F?#\u202e"


class Done(NamedTuple):
    code: int
    out: str
    err: str


def refund(wf, input):
    wf.step("look-up", lambda: 12)
    wf.wait_for_event("confirmed", 1000)
    wf.step("pay\x1b", lambda: None)


@pytest.fixture
def run(capsys, folder):
    (folder / "flows.py").write_text(CODE)
    return lambda *arguments: Done(main(arguments), *capsys.readouterr())


@pytest.fixture
def runner(folder):
    with Runner({"refunds": refund, "other": refund}, db="runner.db", clock="manual") as runner:
        for class_name, id in [("refunds", "a"), ("refunds", ODD_ID), ("other", "c")]:
            runner.client(class_name).start(id)
        runner.client("refunds").send_event("a", "confirmed")
        runner.advance(0)
        yield runner


@pytest.fixture(params=["server", "database"])
def source(request, runner):
    if request.param == "server":
        return "--url", runner.serve(token="s3cret").url, "--token", "s3cret"
    runner.close()
    return "--db", "runner.db"


def test_list_aligns_wide_and_combining_characters(run, runner):
    for id in ("e\u0301", "注文一", "😀"):
        runner.client("other").start(id)
    runner.advance(0)
    lines = run("list", "--class", "other", "--db", "runner.db").out.splitlines()
    assert [line.partition("waiting")[0] for line in lines[1:]] == [
        "other  c       ",
        "other  e\u0301       ",
        "other  注文一  ",
        "other  😀      ",
    ]


@pytest.mark.parametrize("command", ["list", "history refunds a", "replay refunds=flows:same"])
def test_a_url_with_too_long_a_path_is_an_error_and_not_a_no(run, runner, command):
    done = run(*command.split(), "--url", f"{runner.serve().url}/control/v1")
    assert done.code == 2
    assert "the URL that the runner printed" in done.err


def test_list(run, source):
    assert run("list", "--class", "refunds", *source).out.splitlines() == [
        "CLASS    ID             STATE      POSITIONS  UPDATED                      WAITS FOR",
        "refunds  a              completed  3          2026-01-01 00:00:00.000 UTC",
        "refunds  b %2F?#\\u202e  waiting    2          2026-01-01 00:00:00.000 UTC  "
        'event "confirmed" or 2026-01-01 00:00:01.000 UTC',
    ]
    assert run("list", "--state", "failed", *source) == (0, "", "no instances\n")
    assert run("list", "--limit", "0", *source).code == 2


def test_list_says_how_to_get_the_next_page(run, source):
    first = run("list", "--state", "waiting", "--limit", "1", *source)
    more = shlex.split(first.err.partition("add ")[2])
    page = json.loads(run("list", "--state", "waiting", "--json", *more, *source).out)
    assert ([one["id"] for one in page["instances"]], page["next"]) == ([ODD_ID], None)


def test_the_next_page_can_follow_an_id_that_is_shown_escaped(run, runner):
    runner.client("refunds").start("c")
    hint = run("list", "--state", "waiting", "--limit", "2", "--url", runner.serve().url).err
    word = hint.partition("--after ")[2].strip()
    assert word.isprintable()
    assert (
        subprocess.check_output(["bash", "-c", f"printf %s {word}"]) == f"refunds/{ODD_ID}".encode()
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (("list", "--after", "a"), 'after must be CLASS/ID, not "a"'),
        (("list", "--class", "refunds", "--after", "other/c"), "after must be refunds/ID"),
        (("list", "--class", "Refunds"), "class must match"),
        (("history", "refunds/a"), "class must match"),
        (("fork", "refunds", "a", "\udcff", "--at", "3"), "name must be UTF-8"),
        (("replay", "refunds=flows:same", "other=flows.same"), "expected CLASS=module:function"),
    ],
)
def test_a_slip_is_named_and_not_read_as_something_else(run, source, arguments, problem):
    code, out, err = run(*arguments, *source)
    assert (code, out) == (2, "")
    assert problem in err


def test_history(run, source):
    with Archive("runner.db") as archive:
        stored = archive.history("refunds", ODD_ID)
    assert run("history", "refunds", ODD_ID, *source) == (0, f"{stored.describe()}\n", "")
    exported = run("history", "refunds", ODD_ID, "--json", *source).out
    assert History.from_json(json.loads(exported)) == stored

    unknown = "wkflow-runner: no such workflow instance: refunds/z\n"
    assert run("history", "refunds", "z", *source) == (1, "", unknown)
    assert run("history", "refund", *source) == (1, "", "no instances of refund\n")
    assert "must not be . or .." in run("history", "refunds", "..", *source).err


def test_replay_gates_a_deploy_and_runs_no_step(run, source, folder):
    safe = run("replay", "refunds=flows:same", *source)
    assert (safe.code, safe.out.splitlines()[-1]) == (0, "2 safe, 0 unsafe")
    assert "noise" not in safe.out

    unsafe = run("replay", "refunds=flows:renamed", *source, "other=flows:same", "--json")
    verdicts = [json.loads(line) for line in unsafe.out.splitlines()]
    assert unsafe.code == 1
    assert [(v["id"], v["safe"], v["problem"], v["position"]) for v in verdicts] == [
        ("a", False, "renamed", 0),
        (ODD_ID, False, "renamed", 0),
        ("c", True, None, None),
    ]
    assert not (folder / "a-step-ran").exists()


def test_a_replay_that_checked_nothing_does_not_pass(run, source):
    misspelt = run("replay", "other=flows:same", "refund=flows:same", *source)
    assert (misspelt.code, "nothing was checked for refund" in misspelt.err) == (2, True)
    assert run("replay", "refund=flows:same", "--allow-empty", *source).code == 0


def test_replay_of_exported_histories(run, runner, folder):
    (folder / "all.jsonl").write_text(run("history", "refunds", "--json", "--db", "runner.db").out)
    one = run("history", "other", "c", "--json", "--db", "runner.db").out
    (folder / "a=b.json").write_bytes(one.replace("\n", "\r\n").encode("utf-8-sig"))
    (folder / "cut.json").write_text(one[:100])

    done = run("replay", "other=flows:same", "all.jsonl", "a=b.json")
    assert (done.code, done.out.splitlines()[-1]) == (
        0,
        "1 safe, 0 unsafe, 2 of other classes skipped",
    )
    for file in ("cut.json", "absent.json"):
        done = run("replay", "other=flows:same", file)
        assert (done.code, file in done.err) == (2, True)
    assert "replay needs one of" in run("replay", "other=flows:same").err


def test_fork(run, source):
    unfinished = run("fork", "refunds", ODD_ID, "new", "--at", "1", *source)
    assert (unfinished.code, "cancel it first" in unfinished.err) == (1, True)
    repeats = run("fork", "refunds", "a", "new", "--at", "1", *source)
    assert repeats.code == 1
    assert repeats.err.splitlines()[1:] == [
        "  2  pay\\x1b",
        "If repeating their effects is safe, add --rerun.",
    ]
    assert run("history", "refunds", "new", *source).code == 1

    done = run("fork", "refunds", "a", "new", "--at", "1", "--rerun", *source)
    assert (done.code, done.out[:45]) == (0, "forked refunds/a at position 1 as refunds/new")
    if "--db" in source:
        with Runner({"refunds": refund}, db="runner.db") as served_again:
            served_again.client("refunds").wait("new")
    copy = json.loads(run("history", "refunds", "new", "--json", *source).out)
    assert (copy["state"], copy["forked_from"]) == ("completed", "a")


def test_a_database_is_never_created_and_a_served_one_is_not_written(run, runner, folder):
    fork = ["fork", "refunds", "a", "new", "--at", "3"]
    for command in (["list"], fork):
        assert run(*command, "--db", "absent.db").code == 2
    assert not (folder / "absent.db").exists()
    in_use = run(*fork, "--db", "runner.db")
    assert (in_use.code, "another runner" in in_use.err) == (2, True)


def test_a_server_that_does_not_serve_is_explained(run, runner, monkeypatch):
    server = runner.serve(token="s3cret")
    monkeypatch.setenv("WKFLOW_URL", server.url)
    assert "HTTP 401: a token is needed" in run("list").err
    monkeypatch.setenv("WKFLOW_TOKEN", "s3cret")
    assert run("list").code == 0
    monkeypatch.setenv("WKFLOW_ADMIN_TOKEN", "for-production")
    assert run("list").code == 0
    assert "wrong token" in run("list", "--token", "for-production").err
    monkeypatch.delenv("WKFLOW_ADMIN_TOKEN")
    stray_404 = run("history", "refunds", "a", "--url", f"{server.url}/elsewhere")
    assert (stray_404.code, "is neither wkflow-runner nor" in stray_404.err) == (2, True)
    assert "invalid url" in run("list", "--url", "ftp://x").err
    server.refuse_connections()
    assert "Start a runner with `wkflow-runner serve`" in run("list").err


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("flows:same", "expected CLASS=module:function"),
        ("a=flows", "expected CLASS=module:function"),
        ("A=flows:same", "class must match"),
        ("a=flows.py:same", "leave out the .py"),
        ("a=flows:absent", "the module flows has no absent"),
        ("a=flows:number", "must be a function, not int"),
        ("a=flows:one_argument", "must take two arguments"),
        ("a=flows:asynchronous", "not async"),
        ("a=broken:f", "importing broken raised ModuleNotFoundError: No module named 'absent' ("),
        ("a=garbled:f", "importing garbled raised SyntaxError"),
        ("twice=flows:same", "that class is given twice"),
    ],
)
def test_code_that_cannot_be_loaded_is_explained(run, folder, spec, problem):
    (folder / "broken.py").write_text("import absent")
    (folder / "garbled.py").write_text("def (")
    code, out, err = run("replay", spec, "twice=flows:same", "any.json")
    assert (code, out) == (2, "")
    assert problem in err.splitlines()[0]
