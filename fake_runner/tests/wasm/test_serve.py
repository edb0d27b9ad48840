"""``wkflow-runner serve`` with components: its flags, `/actor/`, a front, and `kill -9`."""

import contextlib
import subprocess
import threading

import httpx
import pytest

from examples.actors.build import example
from fake_runner.tests.cli.conftest import folder, serve  # noqa: F401
from fake_runner.tests.wasm.guests import probe_file
from wkflow import Client, WorkflowError
from wkflow_runner._cli.arguments import read_env_file
from wkflow_runner._cli.exits import CommandError


@pytest.fixture
def http():
    with httpx.Client(timeout=60) as client:
        yield client


def test_a_plain_actor_answers_requests_from_outside(js, http):
    server = js.runner.serve(token="hush")
    http.headers.update({"authorization": "Bearer hush", "x-wasmkeep-caller": "local/a/b"})
    seen = "[actors.selfAddress().name, request.pathWithQuery(), headersOf(request)]"
    name, path, headers = http.post(f"{server.url}/actor/probe/%C3%A9/a%20b?c", content=seen).json()
    assert (name, path, dict(headers)["x-wasmkeep-actor"]) == (
        "é",
        "/a%20b?c",
        "local/probe/%C3%A9",
    )
    assert not dict(headers).keys() & {"authorization", "x-wasmkeep-caller"}

    def post(path, code="1", **headers):
        return http.post(f"{server.url}/actor/{path}", content=code, headers=headers)

    assert post("probe/a?b", "request.pathWithQuery()").json() == "/?b"
    teapot = post("probe/a", "answers = false; respond(out, 418, [['x-tea', 'green']], [55])")
    assert (teapot.status_code, teapot.headers["x-tea"], teapot.text) == (418, "green", "7")
    assert post("probe/a", "trap()").status_code == 500
    assert post("probe/a%2Fb").status_code == post("probe/%FF").status_code == 400
    assert post("probe/a", upgrade="websocket").status_code == 501
    assert post("probe/a", authorization="Bearer wrong").status_code == 401

    server.add_faults([{"kind": "drop", "address": "probe/a"}])
    with pytest.raises(httpx.TransportError):
        post("probe/a")


def test_the_flags(serve, folder, http):  # noqa: F811
    (folder / "probe.env").write_bytes(b'\xef\xbb\xbfGREETING="hello"\r\n')
    served = serve(
        *(f"probe={probe_file()}", f"inner={probe_file()}", f"orders={example('orders')}"),
        "python=wkflow_runner.orders:orders",
        *("--env=probe=probe.env", "--access=inner=internal", "--cpu-budget-ms=7"),
    )

    def post(path, code):
        return http.post(f"{served.url}/{path}", content=code)

    assert post("actor/probe/a", "env.get('GREETING')").json() == "hello"
    assert post("actor/inner/a", "1").status_code == 403
    assert post("actor/probe/a", "ask('inner/a', '2')").json() == 2
    assert post("call/inner/a/", "3").json() == 3
    for workflow in ("orders", "python"):
        refused = post(f"actor/{workflow}/o/wasmkeep-workflow/v1/start", "")
        assert refused.status_code == 403
        assert refused.text == "only other actors may use this workflow\n"
    post("actor/probe/a", "stdout.getStdout().blockingWriteAndFlush(utf8('hi\\n')); for (;;);")
    assert "probe/a | hi\n" in served.log.read_text()
    assert "the limit of 7 ms of CPU" in served.log.read_text()


def test_an_env_file_is_read_as_a_node_reads_it(tmp_path):
    def read(*lines):
        (tmp_path / "env").write_text("\r\n".join(lines))
        return read_env_file(str(tmp_path / "env"))

    lines = "# no", "", "A=old", '  export A = "Lisbon" ', "B=' \\n\t'", "C=\"a'", "D=a # b", 'E="'
    assert read(*lines) == {"A": "Lisbon", "B": " \\n\t", "C": "\"a'", "D": "a # b", "E": '"'}
    for line, complaint in (("A=\x1b", "line 1: it has a control"), ("#" * 2**21, "1 MiB")):
        with pytest.raises(CommandError, match=complaint):
            read(line)


def test_a_front_gets_the_other_paths_and_reaches_an_internal_class(serve, http):  # noqa: F811
    classes = f"orders={example('orders')}", "--access=orders=internal"
    served = serve(*classes, f"--front={example('c')}", "--clock=manual")
    assert http.post(f"{served.url}/place", content="item=tea").text == "running"
    assert http.post(f"{served.url}/call/orders/main/x").text == "try /place or /approve"
    [order] = http.get(f"{served.url}/control/v1/instances").json()["instances"]
    assert (order["id"], order["state"]) == ("main", "waiting")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["orders=absent.wasm"], "cannot read absent.wasm: No such file or directory"),
        (["orders.wasm"], "expected CLASS=FILE.wasm"),
        (["Orders=a.wasm"], "class must match"),
        (["a=a.wasm", "a=b.wasm"], "given twice"),
        (["a=a.wasm", "--access=b=internal"], "no component has that class"),
        (["a=a.wasm", "--access=a=secret"], "expected internal or open"),
        (["a=a.wasm", "--cpu-budget-ms=0"], "must be 1 ms or more"),
        (["--front-env=x"], "--front-env needs --front"),
        (["--allow-outbound=http://a"], "HOST or HOST:PORT"),
    ],
)
def test_bad_arguments_get_one_line(arguments, complaint):
    command = ["wkflow-runner", "serve", "--port=0", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and complaint in line


def test_what_was_answered_survives_kill_9(serve):  # noqa: F811
    arguments = f"orders={example('orders')}", "--db=runner.db"
    served, answered, enough = serve(*arguments), [], threading.Event()

    def customer(name):
        with Client("orders", url=served.url) as orders, contextlib.suppress(WorkflowError):
            for id in (f"{name}-{n}" for n in range(1000)):
                orders.start(id, f"item={id};cooloff_ms=1500")
                orders.send_event(id, "approved")
                answered.append(id)
                if len(answered) > 80:  # More than stay awake.
                    enough.set()

    customers = [threading.Thread(target=customer, args=[name]) for name in "abc"]
    for thread in customers:
        thread.start()
    assert enough.wait(300)
    served.process.kill()
    for thread in customers:
        thread.join()

    with Client("orders", url=serve(*arguments).url) as orders:
        assert [orders.result(id) for id in answered] == [
            f"shipped {id}".encode() for id in answered
        ]
    listed = subprocess.check_output(["wkflow-runner", "list", "--db=runner.db"], text=True)
    assert f"{answered[0]} " in listed
    command = ["wkflow-runner", "history", "orders", answered[-1], "--db=runner.db"]
    assert subprocess.check_output(command, text=True).count('"approved": (empty)') == 1


def test_an_alarm_set_just_before_kill_9_rings(serve, folder, http):  # noqa: F811
    """The process dies within the event, before the index of alarms has heard of it."""
    (folder / "probe.env").write_text("ON_ALARM=ask('probe/b', 'globalThis.seen = `rang`')")
    arguments = f"probe={probe_file()}", "--env=probe=probe.env", "--db=runner.db"
    served = serve(*arguments)

    def set_alarm():
        code = "alarms.setAlarm(1n); ask('probe/b', 'globalThis.seen = `set`'); sleep(25e3)"
        with contextlib.suppress(httpx.TransportError):
            httpx.post(f"{served.url}/actor/probe/a", content=code, timeout=60)

    def witness(url):
        """It never wakes the actor itself."""
        code = "sleep(10); globalThis.seen"
        polls = (http.post(f"{url}/actor/probe/b", content=code).json() for _ in range(2000))
        return next(filter(None, polls))

    thread = threading.Thread(target=set_alarm)
    thread.start()
    assert witness(served.url) == "set"
    served.process.kill()
    thread.join()
    assert witness(serve(*arguments).url) == "rang"


@pytest.mark.parametrize("way", ["actor", "call"])
def test_a_response_that_http_cannot_carry_spoils_no_connection(js, http, way):
    url = f"{js.runner.serve().url}/{way}/probe/a/x"

    def answer(status):
        return http.post(url, content=f"answers = false; respond(out, {status}, [], [55])")

    for status in (999, 100):
        reply = answer(status)
        assert reply.status_code == 500 and f"answered with the status {status}" in reply.text
    empty = answer(204)
    assert (empty.status_code, empty.headers["content-length"]) == (204, "0")
