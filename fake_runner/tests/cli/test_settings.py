"""What `serve` gives its workflows: the order of sets, the clock's start and the environment."""

import subprocess
from pathlib import Path

import pytest

from wkflow import Client

FLOWS = """
from wkflow_runner import current

def pay(wf, input):
    paid = []
    for number, name in enumerate({f"person {n}" for n in range(12)}):
        paid.append(wf.step("pay", lambda: name))
        if number == 5:
            wf.wait_for_event("go on")
    return str(len(set(paid)))

def tell(wf, input):
    return f"{wf.now():%F %T} {wf.step('ask', lambda: current.env('BANK'))}"

def broken(wf, input):
    wf.step("look", lambda: {}[42])
"""


@pytest.fixture(autouse=True)
def flows(folder):
    Path("flows.py").write_text(FLOWS)


def command(*arguments):
    return subprocess.run(["wkflow-runner", *arguments], capture_output=True, text=True)


def test_a_set_has_the_same_order_after_a_restart(serve, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    first = serve("w=flows:pay", "--db", "db")
    with Client("w", url=first.url) as client:
        client.start("a")
        client.wait("a", event="go on")
    first.process.kill()
    first.process.wait()
    with Client("w", url=serve("w=flows:pay", "--db", "db").url) as client:
        client.send_event("a", "go on")
        assert client.result("a") == b"12"


def test_the_clock_starts_where_it_is_told_and_a_step_reads_the_env_file(serve):
    Path("env").write_bytes(b"\xef\xbb\xbf# The bank\r\n\r\n  BANK = a=b \r\n")
    served = serve("w=flows:tell", "--clock=auto", "--now=2030-01-31T09:00:00+01:00", "--env=w=env")
    with Client("w", url=served.url) as client:
        client.start("a")
        assert client.result("a") == b"2030-01-31 08:00:00 a=b"


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--now=2030-01-01"], "only a manual clock"),
        (["--clock=manual", "--now=soon"], "'soon' is not a time such as"),
        (["--env=w"], "must begin with a class and ="),
        (["--env=w=absent"], "cannot read absent: No such file"),
        (["--env=w=flows.py"], "flows.py, line 2: expected NAME=value"),
        (["--env=other=/dev/null"], "class 'other' is not served"),
        (["--\x1b[2J"], "unrecognized arguments: --\\x1b[2J"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(arguments, text):
    done = command("serve", "w=flows:tell", "--port=0", *arguments)
    assert (done.returncode, text in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_list_and_history_show_a_retry_with_its_type_and_place(serve):
    served = serve("w=flows:broken", "--clock=manual")
    with Client("w", url=served.url) as client:
        client.start("a")
    assert "waiting, retrying" in command("list", "--url", served.url).stdout
    shown = command("history", "w", "a", "--url", served.url).stdout
    assert "attempt 1: KeyError: 42 (flows.py:16 in <lambda>)" in shown
    assert "next try at 2026-01-01 00:00:01.000 UTC" in shown
