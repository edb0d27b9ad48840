"""`wkflow-runner serve`, as a process."""

import contextlib
import re
import resource
import signal
import socket
import subprocess
import sys

import pytest

from fake_runner.tests.http.wire import V1, Wire, eventually
from wkflow import Client, WorkflowError
from wkflow_runner.orders import Ledger

FLOWS = """
import concurrent.futures, pathlib, time

print("noise at import")

def fail():
    raise ValueError("no \\x1b[2J luck")

def failing(wf, input):
    wf.step("try", fail)

def hang():
    if not pathlib.Path("entered").exists():
        pathlib.Path("entered").touch()
        concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 600).result()
    return "second time"

def stuck(wf, input):
    return wf.step("hang", hang)
"""


def port_of(served):
    return int(served.url.rpartition(":")[2])


def test_it_serves_the_orders_example_and_logs_each_state(serve):
    served = serve("--ledger", "ledger.db")
    assert re.fullmatch(r"listening on http://127\.0\.0\.1:\d+\n", served.first_line)
    with Client("orders", url=served.url) as orders:
        orders.start("a", "item=lamp;cooloff_ms=1")
        orders.wait("a", event="approved")
        orders.send_event("a", "approved")
        assert orders.result("a") == b"shipped lamp"

    served.process.send_signal(signal.SIGINT)

    assert served.process.wait() == 0
    assert served.process.stdout.read() == ""
    states = re.findall(r"(?m)^\d\d:\d\d:\d\d orders/a: (\w+)", served.log.read_text())
    assert (states[0], states[-1], "waiting" in states) == ("running", "completed", True)
    assert len(Ledger("ledger.db").entries()) == 4


def test_it_serves_a_module_of_the_working_directory_with_settings_tls_and_a_token(
    serve, folder, monkeypatch, tls
):
    (folder / "flows.py").write_text(FLOWS)
    monkeypatch.setenv("WKFLOW_TOKEN", "s3cret")
    options = ["--max-attempts", "1", "--tls-cert", tls.pem, "--quiet"]
    served = serve("a=flows:failing", *options, "b=flows:stuck")

    with Client("a", url=served.url, ca_file=tls.ca_file) as client:
        client.start("x")
        assert "failed after 1 attempt" in client.wait("x").error
    with (
        Client("b", url=served.url, ca_file=tls.ca_file, token="") as client,
        pytest.raises(WorkflowError, match="HTTP 401"),
    ):
        client.start("x")

    listing = ["wkflow-runner", "list", "--url", served.url, "--ca-file", tls.ca_file]
    assert "failed" in subprocess.check_output(listing, text=True)

    log = served.log.read_text()
    assert served.url.startswith("https://")
    assert 'flows.py", line 7, in fail' in log
    assert "ValueError: no \\x1b[2J luck" in log
    assert "s3cret" not in log and "running" not in log


@pytest.mark.parametrize("impatient", [False, True])
def test_it_stops_despite_a_stuck_step_and_stalled_connections(serve, folder, impatient):
    (folder / "flows.py").write_text(FLOWS)
    arguments = ["stuck=flows:stuck", "--db", "runner.db", "--backoff-base-ms", "1"]
    served = serve(*arguments)
    with Client("stuck", url=served.url) as client:
        client.start("a")
    eventually((folder / "entered").exists)

    with contextlib.closing(Wire(port_of(served))) as behind:
        behind.send("GET", f"/call/stuck/a{V1}/status")
        served.process.terminate()
        if impatient:
            eventually(lambda: "stopping" in served.log.read_text())
            served.process.terminate()
        assert served.process.wait(60) == (-signal.SIGTERM if impatient else 0)

    assert "Traceback" not in served.log.read_text()
    with Client("stuck", url=serve(*arguments).url) as client:
        assert client.result("a") == b"second time"


def test_a_thousand_idle_and_slow_connections_do_no_harm(serve):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        served = serve()
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, limits[1]))

        half_a_body = b"POST /x HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\nhalf"
        for said in [b"", b"GET /half-a-li", half_a_body] * 334:
            wire = stack.enter_context(contextlib.closing(Wire(port_of(served))))
            wire.socket.sendall(said)

        with Client("orders", url=served.url, retries=0) as orders:
            assert orders.start("a").state == "running"
        served.process.terminate()
        assert served.process.wait(60) == 0
    assert "Traceback" not in served.log.read_text()


def refusal(*arguments, program=("wkflow-runner",)):
    command = [*program, "serve", "--port", "0", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--host", "0.0.0.0"], "needs a token (--token)"),
        (["--port", "70000"], "the port must be from 0 to 65535"),
        (["--token", "two words"], "visible ASCII"),
        (["--max-attempts", "0"], "max_attempts must be 1 or more"),
        (["orders=nowhere:order"], "there is no module nowhere"),
        (["--db", "notes.txt"], "notes.txt"),
        (["--ledger", "notes.txt"], "cannot use notes.txt as the ledger"),
        (["--tls-cert", "notes.txt"], "not a PEM certificate"),
    ],
)
def test_what_cannot_be_served_is_explained_in_one_line(folder, arguments, problem):
    notes = folder / "notes.txt"
    notes.write_text("Not a database. " * 100)
    assert problem in refusal(*arguments)
    assert notes.read_text() == "Not a database. " * 100


def test_a_port_in_use_is_found_before_the_database_is_touched(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "the port is in use" in refusal("--port", port, "--db", "runner.db")
    assert list(folder.iterdir()) == []


def test_without_the_extra_it_says_what_to_install():
    script = (
        "import sys; sys.modules['uvicorn'] = None\n"
        "from wkflow_runner._cli import main; sys.exit(main())"
    )
    assert "`runner` extra" in refusal(program=(sys.executable, "-c", script))
