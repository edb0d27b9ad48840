import json
import os
import pty
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from examples.actors.build import example

STUBS = {"parcels": [{"step": "pack"}, {"sleep": "dry", "ms": 3_600_000}, {"complete": "sent"}]}
MOCK = """curl -fsS --noproxy '*' $WKFLOW_URL/control/v1/mocks -o mock.json \
  -d '{"kind": "step", "class": "orders", "name": "%s", "result": {"text": "shelf 7"}}'
  wkflow start orders o-1 item=lamp"""
CATCHER = """
import signal, sys, time
caught = []
for name in "SIGINT", "SIGTERM", "SIGHUP":
    signal.signal(getattr(signal, name), lambda number, _: caught.append(number))
print("ready", flush=True)
while not caught:
    time.sleep(0.01)
time.sleep(0.5)  # For a second one, if it were sent twice.
print("caught", *caught, flush=True)
sys.exit(40 + len(caught))
"""


def execute(*arguments, **options):
    command = ["wkflow-runner", "exec", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def test_the_command_gets_a_runner_and_its_own_arguments_and_streams():
    script = 'cat; printf "%s|" "$@"; wkflow start orders o-1 >started; echo $WKFLOW_URL'
    done = execute("--token=t", "--", "sh", "-ec", script, "sh", "--", "--port", "a b", input="in|")
    *echoed, url = done.stdout.split("|")
    assert (done.returncode, done.stderr, echoed) == (0, "", ["in", "--", "--port", "a b"])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url.strip()).port))


def test_the_command_does_not_inherit_the_runners_hash_seed(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    script = "import sys; print(sys.flags.hash_randomization)"
    assert execute("--", sys.executable, "-c", script).stdout == "1\n"


@pytest.mark.parametrize(("ending", "status"), [("exit 7", 7), ("kill -KILL $$", 137)])
def test_a_failure_keeps_its_status_and_shows_the_histories(ending, status):
    done = execute("--", "sh", "-ec", f"{MOCK % 'reserve'}; wkflow status orders o-1; {ending}")
    assert done.returncode == status
    assert "orders/o-1" in done.stderr
    assert "shelf 7" in done.stderr


def test_a_mock_that_never_matched_fails_it():
    assert execute("--", "sh", "-ec", MOCK % "reserve").returncode == 0
    done = execute("--", "sh", "-ec", MOCK % "resreve")
    assert done.returncode == 1
    assert 'a mock never matched: a result for step "resreve" of orders' in done.stderr
    assert "orders/o-1" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "-- COMMAND"),
        (["ctest"], 2, "-- COMMAND"),
        (["--"], 2, "-- COMMAND"),
        (["--", "no-such-program"], 127, "cannot run no-such-program: No such file"),
        (["--", "./stubs.json"], 126, "cannot run ./stubs.json: Permission denied"),
        (["a=missing:run", "--", "touch", "ran"], 2, "no module missing"),
        (["--stubs=bad.json", "--", "touch", "ran"], 2, 'bad.json: a[0]: "ms" is missing'),
        (["--stubs=stubs.json"] * 2 + ["--", "touch", "ran"], 2, "parcels is given twice"),
    ],
)
def test_what_cannot_run_says_why(arguments, status, message, folder):
    (folder / "stubs.json").write_text(json.dumps(STUBS))
    (folder / "bad.json").write_text('{"a": [{"sleep": "b"}]}')
    done = execute(*arguments)
    assert done.returncode == status
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(("function", "status"), [("run", 127), ("missing", 2)])
def test_a_thread_that_a_module_began_does_not_hold_up_a_failure(function, status, folder):
    (folder / "busy.py").write_text(
        "import threading\n"
        "threading.Thread(target=threading.Event().wait).start()\n"
        "def run(wf, input): pass\n"
    )
    assert execute(f"a=busy:{function}", "--", "no-such-program").returncode == status


def test_a_slow_exit_handler_such_as_a_trace_exporters_may_finish(folder):
    (folder / "traced.py").write_text(
        "import atexit, threading\n"
        "@atexit.register\n"
        "def export():\n"
        "    for thread in threading.enumerate():\n"
        "        if isinstance(thread, threading.Timer):\n"
        "            thread.join()  # It outlasts any limit that is still running.\n"
        "    open('exported', 'w').close()\n"
        "def run(wf, input): pass\n"
    )
    assert execute("a=traced:run", "--", "true").returncode == 0
    assert (folder / "exported").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_is_passed_on(number):
    command = ["wkflow-runner", "exec", "--", sys.executable, "-c", CATCHER]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.stdout.read() == f"caught {int(number)}\n"
    assert process.returncode == 41


def test_ctrl_c_reaches_the_command_once():
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)

    def take_the_terminal():
        os.close(os.open(name, os.O_RDWR))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = ["wkflow-runner", "exec", "--", sys.executable, "-c", CATCHER]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, start_new_session=True, preexec_fn=take_the_terminal
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        os.write(keyboard, b"\x03")
        assert process.stdout.read() == b"caught 2\n"
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 41


@pytest.mark.builds_a_component
def test_a_stub_replaces_python_code_but_not_a_component():
    script = """for class in code component Bad; do
      curl -sS --noproxy '*' -w '%{http_code}\\n' $WKFLOW_URL/control/v1/stubs \
        -d '{"class": "'$class'", "workflow": [{"complete": "stubbed"}]}'
    done
    wkflow start code 1 >started; wkflow status code 1 --raw"""
    classes = "code=wkflow_runner.orders:orders", f"component={example('orders')}"
    lines = execute(*classes, "--", "sh", "-ec", script).stdout.splitlines()
    assert lines[1::2] == ["200", "409", "400"]
    assert "is a component" in lines[2]
    assert lines[-1] == "stubbed"
