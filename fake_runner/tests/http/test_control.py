"""The test kit as a program in another language sees it: nothing but HTTP."""

import random
import re
from pathlib import Path

import httpx
import pytest

from wkflow import Client, WorkflowError
from wkflow_runner import Runner
from wkflow_runner._testing.routes import KitRoutes
from wkflow_runner.orders import Orders

START = 1_767_225_600_000


@pytest.fixture
def control(http):
    def ask(method, path, expect=200, **fields):
        where = "json" if method == "POST" else "params"
        response = http.request(method, f"/control/v1{path}", **{where: fields})
        assert (response.status_code, response.headers["wkflow-control"]) == (expect, "1")
        return response.json()

    return ask


@pytest.fixture
def mock(control):
    return lambda kind, **fields: control(
        "POST", "/mocks", kind=kind, **{"class": "orders"}, **fields
    )


def test_the_clock(control, orders):
    assert control("GET", "/clock") == {"clock": "manual", "now": START}
    assert control("POST", "/clock/next") == {"clock": "manual", "now": START, "moved": False}
    orders.start("a")
    assert control("POST", "/clock/advance", ms=999)["now"] == START + 999
    assert orders.status("a").waiting_for == []
    assert control("POST", "/clock/next") == {"clock": "manual", "now": START + 1000, "moved": True}
    assert orders.status("a").waiting_for == ["approved"]
    assert control("POST", "/clock/advance", ms=2**63 - 1)["now"] == 2**63 - 1


def test_a_real_clock_cannot_be_moved_and_a_ledger_needs_the_example():
    with Runner({}) as runner, httpx.Client(base_url=runner.serve().url, trust_env=False) as http:
        moved = http.post("/control/v1/clock/advance", json={"ms": 1})
        assert (moved.status_code, "manual clock" in moved.json()["error"]) == (409, True)
        assert http.get("/control/v1/ledger").status_code == 404


@pytest.mark.parametrize("result", [{"json": {"n": [1]}}, {"json": None}, {"base64": "/w=="}])
def test_a_mocked_step_is_not_called(control, mock, orders, result):
    mock("step", name="reserve", result=result)
    orders.start("a")
    assert control("POST", "/instances/orders/a/run")["positions"][0]["result"] == result
    assert control("GET", "/ledger") == {"entries": []}


def test_due_work_runs_before_the_ledger_is_read(control, orders):
    orders.start("a", "item=lamp")
    assert [one["entry"] for one in control("GET", "/ledger")["entries"]] == ["reserve:lamp"]


def test_failed_and_cut_attempts(control, mock, orders):
    mock("fail-step", name="reserve", error="out of stock", times=2)
    mock("cut-step", name="charge", id="a")
    orders.start("a", "item=lamp")
    orders.send_event("a", "approved")

    history = control("POST", "/instances/orders/a/run")

    assert history["output"] == {"text": "shipped lamp"}
    assert [f["error"] for f in history["positions"][0]["failures"]] == ["out of stock"] * 2
    entries = control("GET", "/ledger", run_id=history["run_id"])["entries"]
    assert entries[1] == {"key": f"{history['run_id']}-3", "entry": "charge:lamp", "times": 2}
    assert control("GET", "/ledger", run_id="other") == {"entries": []}


@pytest.mark.parametrize("always", ["always", None])
def test_a_failing_ledger(control, orders, always):
    control("POST", "/ledger/fail", prefix="reserve", times=always, error="shut")
    orders.start("a")
    error = control("POST", "/instances/orders/a/run")["error"]
    assert error == 'step "reserve" failed after 5 attempts: shut'

    control("POST", "/ledger/fail", prefix="reserve", times=0)
    orders.start("b")
    assert control("POST", "/instances/orders/b/run")["waiting_for"] == "approved"


def test_a_forced_timeout_then_a_fork_that_repairs_it(control, mock, orders):
    mock("time-out", name="approved")
    orders.start("a")
    unfinished = control("POST", "/instances/orders/a/fork", 409, new_id="b", at=0)
    assert "cancel it first" in unfinished["error"]
    assert control("POST", "/instances/orders/a/run")["state"] == "failed"

    refused = control("POST", "/instances/orders/a/fork", 409, new_id="b", at=2)
    assert refused["steps"] == [{"position": 3, "name": "release"}]
    copy = control("POST", "/instances/orders/a/fork", new_id="b", at=2, rerun=True)
    assert (copy["id"], copy["forked_from"], copy["forked_at"]) == ("b", "a", 2)
    orders.send_event("b", "approved")
    assert orders.result("b") == b"shipped something"


def test_a_lost_reply_and_a_failover(control, mock, orders):
    orders.start("a")
    mock("lose-reply", operation="event")
    with pytest.raises(WorkflowError) as lost:
        orders.send_event("a", "note")
    assert (lost.value.kind, lost.value.undelivered) == ("call", False)
    assert len(control("GET", "/instances/orders/a")["events"]) == 1

    mock("take-away", id="a", ms=15_000)
    with pytest.raises(WorkflowError, match="failed"):
        orders.status("a")
    control("POST", "/clock/advance", ms=15_000)
    assert orders.status("a").state == "waiting"


def test_a_mock_that_never_matched_is_reported(control, mock, orders):
    mock("step", name="reserve", result={"json": 1})
    misspelt = mock("step", name="chrage", result={"json": 1})
    orders.start("a")
    listed = control("GET", "/mocks")
    assert [one["matched"] for one in listed["mocks"]] == [1, 0]
    assert listed["unmatched"] == [misspelt["description"]]
    control("DELETE", "/mocks")
    assert control("GET", "/mocks") == {"mocks": [], "unmatched": []}


def test_strict_mode_reports_what_it_found():
    workflows = {"dice": lambda wf, _: str(random.random()), "orders": Orders()}
    with Runner(workflows, clock="manual", strict=True) as runner:
        url = runner.serve().url
        with Client("dice", url=url) as dice:
            dice.start("a")
            assert dice.wait("a").state == "failed"
        [violation] = httpx.get(f"{url}/control/v1/strict", trust_env=False).json()["violations"]
    assert "dice/a" in violation


def test_listing_by_class_state_and_page(control, runner):
    for class_name, id in [("echo", "x"), ("orders", "a b"), ("orders", "a+%2F"), ("orders", "é")]:
        runner.client(class_name).start(id)

    first = control("GET", "/instances", state="waiting", limit=2)
    rest = control("GET", "/instances", after=first["next"], **{"class": "orders"})

    assert [one["id"] for one in first["instances"]] == ["a b", "a+%2F"]
    assert ([one["id"] for one in rest["instances"]], rest["next"]) == (["é"], None)
    assert control("GET", "/instances/orders/a+%252F")["id"] == "a+%2F"
    overview = control("GET", "/runner")
    assert overview["classes"] == ["orders", "echo"]
    assert overview["counts"] == {"echo": {"completed": 1}, "orders": {"waiting": 3}}


def test_an_id_that_is_not_utf8_names_no_instance(control, runner):
    runner.client("orders").start("\ufffd")
    assert "UTF-8" in control("GET", "/instances/orders/%FF", 400)["error"]


def test_replay_against_served_code(control, orders):
    orders.start("a")
    history = control("GET", "/instances/orders/a")
    assert control("POST", "/replay", history=history)["safe"]
    verdict = control("POST", "/replay", history=history, **{"class": "echo"})
    assert (verdict["safe"], verdict["problem"], verdict["position"]) == (False, "ends-early", 0)
    control("POST", "/replay", 404, history=history, **{"class": "os"})


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "problem"),
    [
        ("GET", "/nothing", b"", 404, "no such route"),
        ("GET", "/clock/advance", b"", 405, "takes POST"),
        ("POST", "/clock/advance", b"ms=1", 400, "not JSON"),
        ("POST", "/clock/advance", b"[" * 5000, 400, "not JSON"),
        ("POST", "/clock/advance", b"[]", 400, "must be a JSON object"),
        ("POST", "/clock/advance", b"", 400, '"ms" is missing'),
        ("POST", "/clock/advance", b'{"ms": -1}', 400, '"ms" must be a whole number'),
        ("POST", "/clock/advance", b'{"ms": 1.5}', 400, '"ms" must be a whole number'),
        ("POST", "/clock/advance", b'{"ms": 1, "s": 1}', 400, 'unknown field "s"'),
        ("POST", "/clock/next?ms=1", b"", 400, "in its body"),
        ("DELETE", "/faults", b'{"address": "a/b"}', 400, "in its query"),
        ("GET", "/instances?limit=x", b"", 400, '"limit" must be a whole number'),
        ("GET", "/instances?limit=0", b"", 400, "limit must be 1 to"),
        ("GET", "/instances?state=odd", b"", 400, '"state" must be one of'),
        ("GET", "/instances/orders/nobody", b"", 404, "no such workflow instance"),
        ("POST", "/instances/orders/nobody/run", b"", 404, "no such workflow instance"),
        ("POST", "/replay", b'{"history": {}}', 400, "not an exported history"),
        ("POST", "/mocks", b'{"kind": "cut-step", "class": "x", "name": "n"}', 400, "not served"),
        (
            "POST",
            "/mocks",
            b'{"kind": "step", "class": "orders", "name": "n", "result": "bare"}',
            400,
            '"result" must be',
        ),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_request_is_explained(http, runner, method, path, body, status, problem):
    response = http.request(method, f"/control/v1{path}", content=body)
    assert response.status_code == status
    assert problem in response.json()["error"]
    assert runner.now() == START


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_as_windows_saves_it(http, encoding):
    body = '{\r\n\t"ms": 5\r\n}\r\n'.encode(encoding)
    assert http.post("/control/v1/clock/advance", content=body).json()["now"] == START + 5


def test_every_route_is_documented(runner):
    page = (Path(__file__).parents[3] / "docs/control-api.md").read_text()
    documented = set(re.findall(r"`(GET|POST|DELETE) (/\S+)`", page))
    routes = KitRoutes(runner, None).table()
    assert documented == {(method, path.replace("_name", "")) for method, path, _ in routes}
