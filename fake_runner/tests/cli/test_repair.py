"""`resume` and `delete`, against a runner and against its database."""

import io
import shlex

import pytest

from wkflow_runner import Config, Fail, Runner
from wkflow_runner._cli import main


def order(wf, input):
    if input == b"bug":
        raise KeyError("sku")
    if input == b"no":
        raise Fail("no stock")
    wf.step("charge", lambda: 1 / 0)


@pytest.fixture(params=["--url", "--db"])
def run(request, capsys):
    with Runner({"w": order}, db="db", clock="manual", config=Config(max_attempts=1)) as runner:
        for id in ("bug", "no", "outage 1", "outage 2"):
            runner.client("w").start(id, id)
        runner.advance(0)
        where = runner.serve().url if request.param == "--url" else runner.close() or "db"
        yield lambda *words: (main([*words, request.param, where]), *capsys.readouterr())


def test_a_class_is_resumed_but_for_what_is_refused(run):
    code, out, err = run("resume", "w", "--state", "failed", "--yes")
    assert (code, out.split(";")[0].strip()) == (1, "resumed 2 of 3 failed instances of w")
    assert err.endswith("wkflow-runner fork w no no-fork --at 0\n1 of 3\n2 of 3\n3 of 3\n")


@pytest.mark.parametrize(("typed", "code"), [("n\n", 1), ("\n", 1), ("", 2), ("yes\n", 0)])
def test_a_class_is_deleted_only_after_a_yes(run, monkeypatch, typed, code):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    done = run("delete", "w", "--state", "held")
    assert done[0] == code
    assert done[2].startswith("delete 1 held instance of w? [y/N] ")
    assert ("KeyError: 'sku'" in run("list", "--state", "held")[1]) == (code != 0)


def test_an_instance_that_does_not_answer_holds_up_no_other(capsys):
    with Runner({"w": order}, clock="manual") as runner:
        for id in "ab":
            runner.client("w").start(id, "bug")
        runner.mocks.take_away("w", "a", 1000)
        assert main(["delete", "w", "--state", "held", "--yes", "--url", runner.serve().url]) == 1
    assert capsys.readouterr().out == "deleted 1 of 2 held instances of w\n"


def test_the_fork_that_a_refusal_names_can_be_run_whatever_the_id(capsys):
    with Runner({"w": order}, clock="manual") as runner:
        runner.client("w").start("-a b", "no")
        url = f"--url={runner.serve().url}"
        assert main(["resume", url, "--", "w", "-a b"]) == 1
        words = shlex.split(capsys.readouterr().err.partition("wkflow-runner fork")[2])
        assert main(["fork", url, *words]) == 0


def test_one_instance_is_deleted_once(run):
    assert run("delete", "w", "outage 1") == (0, "deleted w/outage 1\n", "")
    assert run("delete", "w", "outage 1")[0] == 1
