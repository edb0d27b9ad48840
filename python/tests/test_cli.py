import io
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from python.tests.frames import field, frame
from python.tests.scripted import RUNNING, close_after, relayed, reply
from wkflow._cli import main

BINARY = b"\xef\xbb\xbf\0\xff\r\n"
WAITING = relayed(200, frame(b"waiting", 1_798_156_800_123, b"approved\n\x1b[2J", positions=3))
DONE = relayed(200, frame(b"completed", has_output=1, output=BINARY, positions=6))
FAILED = relayed(200, frame(b"failed", error="no\nstock\u202e".encode()))


@pytest.fixture
def command(serve, capsysbinary, monkeypatch):
    """Run the command against a scripted server; give its code, output, complaints and server."""

    def run(line, *answers, listening=True):
        server = serve(*answers, listening=listening)
        monkeypatch.setenv("WKFLOW_URL", server.url)
        try:
            code = main(line.split() if isinstance(line, str) else line)
        except SystemExit as exit:
            code = exit.code
        out, err = capsysbinary.readouterr()
        return code, out, err.decode(), server

    return run


def test_a_status_is_readable_and_inert(command):
    code, out, _, _ = command("status orders o-1", WAITING)
    assert code == 0
    assert out.decode().splitlines() == [
        "instance     orders/o-1",
        "state        waiting",
        "waiting for  approved, \\x1b[2J",
        "wakes at     2026-12-25 00:00:00.123 UTC",
        "positions    3",
    ]
    assert b"no\\nstock\\u202e" in command("cancel orders o-1", FAILED)[1]
    assert b"\\ufeff\\x00\\xff\\r\\n" in command("status orders o-1", DONE)[1]


@pytest.mark.parametrize(
    ("wake_at", "shown"),
    [
        (253_402_300_799_999, "9999-12-31 23:59:59.999 UTC"),
        (253_402_300_800_000, "never (no timeout)"),
        (2**63 - 1, "never (no timeout)"),
        (2**64 - 1, "never (no timeout)"),
    ],
)
def test_a_wake_time_past_the_calendar_is_no_timeout(command, wake_at, shown):
    _, out, _, _ = command("status orders a", relayed(200, frame(b"waiting", wake_at)))
    assert f"wakes at     {shown}" in out.decode().splitlines()


def test_json(command):
    assert json.loads(command("wait orders a --json", RUNNING, DONE)[1]) == {
        "state": "completed",
        "wake_at": None,
        "waiting_for": [],
        "output": None,
        "output_base64": "77u/AP8NCg==",
        "error": None,
        "positions": 6,
        "is_held": False,
    }
    assert json.loads(command("send orders a n --json", RUNNING)[1]) == {"sent": "n"}
    assert json.loads(command("status orders a --json", relayed(500, b"oops"))[1]) == {
        "failure": {
            "kind": "refused",
            "message": "refused (500): oops",
            "status": 500,
            "undelivered": False,
        }
    }


def test_a_held_instance_is_shown_as_held(command):
    held = relayed(200, frame(b"waiting", error=b"held: a bug"))
    assert b"state        waiting (held)\n" in command("status orders a", held)[1]
    assert json.loads(command("status orders a --json", held)[1])["is_held"] is True


def test_an_event_with_a_key_is_retried(command):
    code, _, _, server = command("send orders a n --key k", close_after(), relayed(200))
    assert code == 0
    assert [seen.target for seen in server.requests] == [
        "/call/orders/a/wkflow/v1/event?name=6e&key=6b"
    ] * 2


def test_progress(command):
    some, none = relayed(200, bytes(7) + b"\1" + field(b"3\n")), relayed(200, bytes(12))
    assert command("progress orders a", some)[:2] == (0, b"3\\n\n")
    assert command("progress orders a --raw", some)[:2] == (0, b"3\n")
    assert command("progress orders a", none)[:2] == (0, b"(none)\n")
    assert command("progress orders a --raw", none)[:2] == (1, b"")
    shown = json.loads(command("progress orders a --json", some)[1])
    assert shown == {"progress": "3\n", "progress_base64": "Mwo="}


def test_raw_prints_the_output_and_nothing_else(command):
    assert command("wait orders a --raw", DONE)[:3] == (0, BINARY, "")
    assert command("status orders a --raw", RUNNING)[:2] == (1, b"")


@pytest.mark.parametrize("start", [["start", "orders", "a"], ["send", "orders", "a", "n"]])
def test_bodies_are_binary_safe(command, tmp_path, monkeypatch, start):
    def body(*arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(BINARY)))
        return command([*start, *arguments], RUNNING)[3].requests[0].body

    (tmp_path / "body").write_bytes(BINARY)
    assert body() == b""
    assert body("--json", os.fsdecode(b"\xff\xc3\xa9")) == b"\xff\xc3\xa9"
    assert body("--", "-x") == body("--json", "--", "-x") == b"-x"
    assert body("--", "--") == b"--"
    assert body("--file", str(tmp_path / "body")) == body("-") == body("-f", "-") == BINARY


@pytest.mark.parametrize(
    ("line", "answer", "code", "complaint"),
    [
        ("status orders a", FAILED, 0, ""),
        ("wait orders a --event approved", WAITING, 0, ""),
        ("wait orders a", FAILED, 1, "the workflow failed: no\\nstock"),
        ("status orders", RUNNING, 2, "required: ID"),
        ("status orders -x", RUNNING, 2, "put -- before"),
        ("start orders -x input", RUNNING, 2, "unknown option -x (put -- before"),
        ("start orders -- --", RUNNING, 0, ""),
        ("status orders a b", RUNNING, 2, "too many arguments"),
        ("--json status orders a", RUNNING, 2, "the command comes first"),
        ("frob orders a", RUNNING, 2, "invalid choice"),
        ("start orders a x --file y", RUNNING, 2, "not both"),
        ("start orders a --file missing", RUNNING, 2, "cannot read missing: No such file"),
        ("status orders a --url ftp://h", RUNNING, 2, "invalid url"),
        ("status orders a --timeout nan", RUNNING, 2, "timeout must be"),
        ("status orders a", relayed(404), 3, "no such workflow instance"),
        ("send orders a n", relayed(409), 4, "has finished"),
        ("status orders a", relayed(500, b"\x1b]0;x\x07"), 5, "refused (500): \\x1b]0;x\\x07"),
        ("status orders a", reply(401), 6, "WKFLOW_TOKEN"),
        ("status orders a", reply(404), 6, "check --url"),
        ("status Orders a", RUNNING, 6, "class must match"),
        ("start orders a --file /dev/zero", RUNNING, 6, "body too large"),
        ("send orders a n", close_after(), 6, "may have been recorded"),
        ("send orders a n --key k --retries 0", close_after(), 6, "with the same key is safe"),
        ("send orders a n --key=", RUNNING, 5, "event key must be 1 to 512 bytes"),
        ("wait orders a --timeout 0", RUNNING, 7, "did not finish"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_exit_codes(command, line, answer, code, complaint):
    actual, _, err, _ = command(line, answer)
    assert actual == code
    assert complaint in err and bool(err) == bool(complaint)


@pytest.mark.parametrize("line", ["status orders a", "wait orders a --timeout 0"])
def test_with_no_runner_it_says_how_to_start_one(command, line):
    code, _, err, _ = command(line, listening=False)
    assert code == 6
    assert "Connection refused" in err and "wkflow-runner serve" in err


def test_progress_is_shown_on_a_terminal_and_then_cleared(serve):
    server = serve(WAITING, DONE)
    terminal, program_side = pty.openpty()
    done = subprocess.run(
        ["wkflow", "wait", "orders", "a", "--raw", "--url", server.url],
        stdout=subprocess.PIPE,
        stderr=program_side,
        timeout=120,
    )
    shown = os.read(terminal, 4096)
    os.close(terminal)
    os.close(program_side)
    assert (done.returncode, done.stdout) == (0, BINARY)
    assert b"orders/a is waiting for approved, \\x1b[2J" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_a_progress_line_of_wide_characters_does_not_wrap(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    err = command(["wait", "orders", "注" * 30], DONE)[2]
    assert max(len(line) + line.count("注") for line in err.split("\r\x1b[K")) in (38, 39)


@pytest.mark.parametrize("mistake", ["--tokn s3cret", "--tokn=s3cret"])
def test_a_mistyped_option_does_not_show_its_token(command, mistake):
    code, _, err, _ = command(f"status orders a {mistake}", RUNNING)
    assert code == 2
    assert "--tokn" in err and "s3cret" not in err


def test_an_id_that_the_locale_cannot_read_is_taken_as_utf8(command):
    server = command(["status", "orders", "\udcc3\udca9"], RUNNING)[3]
    assert "/orders/%C3%A9/" in server.requests[0].target


@pytest.mark.parametrize(
    ("line", "code", "complaint"),
    [
        ("start orders a - <&-", 2, "wkflow: cannot read standard input: it is closed\n"),
        ("wait orders a >&- 2>&-", 0, ""),
        ("status orders a >/dev/full", 2, "cannot write the output: No space left on device\n"),
    ],
)
def test_closed_and_full_streams(serve, line, code, complaint):
    environment = {**os.environ, "WKFLOW_URL": serve(DONE).url}
    done = subprocess.run(
        f"wkflow {line}", shell=True, env=environment, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (code, complaint)


def test_ctrl_c_during_a_send_says_that_the_event_may_be_recorded(serve):
    server = serve(lambda *_: process.send_signal(signal.SIGINT))
    process = subprocess.Popen(
        ["wkflow", "send", "orders", "a", "n", "--url", server.url],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.communicate(timeout=120)[1].startswith(b"wkflow: the event may have been")
    assert process.returncode == 130
