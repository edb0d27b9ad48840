"""Scripted network faults, seen from a bare socket; and the request log."""

import json
import re
from pathlib import Path

import pytest

from fake_runner.tests.http.wire import V1, eventually
from wkflow import WorkflowError
from wkflow_runner._testing import request_log

STATUS = f"/call/orders/a{V1}/status"
EVENT = f"/call/orders/a{V1}/event?name=61"
HELLO = {"kind": "answer", "status": 200, "body": "hello"}
HEAD = b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\n"
CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("fault", "sent"),
    [
        ({**HELLO, "then": "close"}, HEAD + b"hello"),
        ({**HELLO, "cut_at": 2}, HEAD + b"he"),
        ({**HELLO, "cut_at": 0}, HEAD),
        ({**HELLO, "chunked": True, "then": "close"}, CHUNKED_HEAD + b"5\r\nhello\r\n0\r\n\r\n"),
        ({**HELLO, "chunked": True, "cut_at": 5}, CHUNKED_HEAD + b"5\r\nhe"),
        (
            {
                **HELLO,
                "headers": [["A", "1"], ["A", "é"], ["Content-Length", "9"]],
                "then": "close",
            },
            "HTTP/1.1 200 OK\r\nA: 1\r\nA: é\r\nContent-Length: 9\r\n\r\nhello".encode(),
        ),
        ({"kind": "answer", "status": 204, "then": "close"}, b"HTTP/1.1 204 No Content\r\n\r\n"),
        ({"kind": "raw", "body": {"hex": "00ff"}}, b"\x00\xff"),
        ({"kind": "raw", "body": {"base64": "AP8="}}, b"\x00\xff"),
        ({"kind": "drop"}, b""),
    ],
)
def test_the_exact_bytes_on_the_socket(server, connect, fault, sent):
    server.add_faults([fault])
    assert connect().send("GET", STATUS).rest() == sent


def test_faults_are_taken_in_order_and_the_connection_goes_on(server, connect):
    server.add_faults([{**HELLO, "status": 503, "times": 2}, {"kind": "pass"}, HELLO])
    wire = connect()
    assert [wire.ask("GET", STATUS).status for _ in range(5)] == [503, 503, 404, 200, 404]
    assert [fault["matched"] for fault in server.faults()] == [2, 1, 1]


def test_a_fault_takes_only_what_it_is_for(server, connect):
    scope = {"address": "orders/a", "operation": "status", "reused": True, "times": "always"}
    server.add_faults([{**HELLO, **scope}, {**HELLO, "address": "orders/c"}])
    wire = connect()
    assert wire.ask("GET", STATUS).status == 404
    assert wire.ask("GET", f"/call/orders/b{V1}/status").status == 404
    assert wire.ask("POST", EVENT).status == 404
    assert [wire.ask("GET", STATUS).status for _ in range(3)] == [200] * 3

    server.clear_faults("orders/a")
    assert wire.ask("GET", STATUS).status == 404
    assert [fault["address"] for fault in server.faults()] == ["orders/c"]


@pytest.mark.parametrize(
    ("fault", "at_once"),
    [
        ({"kind": "stall"}, b""),
        ({**HELLO, "delay_ms": 600_000}, b""),
        ({**HELLO, "drip_ms": 600_000, "drip": "head"}, b""),
        ({**HELLO, "drip_ms": 600_000}, HEAD),
        ({**HELLO, "cut_at": 1, "then": "hold"}, HEAD + b"h"),
    ],
)
def test_what_a_slow_reply_holds_back(server, connect, fault, at_once):
    server.add_faults([fault])
    wire = connect().send("GET", STATUS)
    assert wire.socket.recv(len(at_once)) == at_once
    eventually(lambda: server.faults()[0]["matched"])
    assert connect().ask("GET", STATUS).status == 404
    wire.socket.settimeout(0.05)
    with pytest.raises(TimeoutError):
        wire.socket.recv(1)


def test_closing_idle_connections(server, connect):
    server.add_faults([{"kind": "stall", "operation": "event"}])
    mine, other, _busy = connect(), connect(), connect().send("POST", EVENT)
    mine.ask("GET", STATUS)
    other.ask("GET", f"/call/orders/b{V1}/status")
    eventually(lambda: len(server.requests()) == 3)

    assert server.close_idle_connections("orders/a") == 1
    assert mine.rest() == b""
    assert other.ask("GET", STATUS).status == 404
    assert connect().ask("POST", "/control/v1/connections/close-idle").body == b'{"closed": 1}\n'


def test_an_outage_refuses_connections_and_ends_on_the_same_port(server, connect):
    before = connect()
    before.ask("GET", STATUS)
    server.refuse_connections()
    assert before.rest() == b""
    with pytest.raises(ConnectionRefusedError):
        connect()
    server.accept_connections()
    assert connect().ask("GET", STATUS).status == 404


def test_an_outage_can_begin_with_a_request(server, connect):
    server.add_faults([{**HELLO, "refuse_ms": 600_000}])
    assert connect().send("GET", STATUS).rest() == HEAD + b"hello"
    with pytest.raises(ConnectionRefusedError):
        connect()


def test_a_wait_outlasts_timed_outages(runner, server, orders, http):
    orders.start("a")
    runner.advance(1000)
    server.add_faults([{"kind": "answer", "status": 503, "for_ms": 100}])
    http.post("/control/v1/connections/refuse", json={"for_ms": 100}).raise_for_status()
    assert orders.wait("a", event="approved").state == "waiting"
    assert server.faults()[0]["matched"] >= 1


def test_the_recipes_in_the_docs_all_break_an_event(server, orders, http):
    page = (Path(__file__).parents[3] / "docs/control-api.md").read_text()
    recipes = re.findall(r'`(\{"kind".*?\})`', page)
    assert recipes
    for recipe in recipes:
        http.post("/control/v1/faults", json={"faults": [json.loads(recipe)]}).raise_for_status()
        with pytest.raises(WorkflowError) as caught:
            orders.send_event("unknown", "a")
        assert caught.value.kind != "unknown"
        assert http.get("/control/v1/faults").json()["faults"][0]["matched"] == 1
        http.delete("/control/v1/faults").raise_for_status()


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ([], "a fault must be a JSON object"),
        ({}, '"kind" is missing'),
        ({"kind": "melt"}, '"kind" must be one of pass, answer'),
        ({"kind": "drop", "status": 200}, 'unknown field "status"'),
        ({**HELLO, "status": True}, '"status" must be a whole number from 100 to 999'),
        ({**HELLO, "times": 0}, '"times" must be a whole number from 1'),
        ({**HELLO, "times": []}, '"times" must be a whole number from 1'),
        ({**HELLO, "body": {"base64": "!"}}, '"body" is not valid base64'),
        ({**HELLO, "headers": [["a", "b\r\nc: d"]]}, "no line breaks"),
    ],
)
def test_a_bad_script_is_refused_whole(server, fault, problem):
    with pytest.raises(ValueError, match=f"fault 1: .*{problem}"):
        server.add_faults([HELLO, fault])
    assert server.faults() == []


def test_the_log_has_the_exact_request_and_no_secret(runner, connect):
    server = runner.serve(token="s3cret")
    right = {"authorization": "Bearer s3cret"}
    wire = connect(server)
    wire.ask("POST", f"/call/orders/%61{V1}/event?name=6A#x", b"\xff", {**right, "X-A": "B"})
    wire.ask("GET", "/else", headers={"authorization": "Bearer s3cret2", "cookie": "s3cret"})

    log = connect(server).ask("GET", "/control/v1/requests", headers=right).body
    first, second = json.loads(log)["requests"]

    assert b"s3cret" not in log
    assert first.pop("at") <= second["at"]
    assert first == {
        "number": 1,
        "connection": 1,
        "reused": False,
        "method": "POST",
        "target": f"/call/orders/%61{V1}/event?name=6A#x",
        "headers": [
            ["host", "localhost"],
            ["content-length", "1"],
            ["authorization", "Bearer <token>"],
            ["x-a", "B"],
        ],
        "body": {"base64": "/w=="},
        "address": "orders/a",
        "operation": "event",
        "fault": None,
        "reply": {
            "status": 404,
            "headers": [["content-type", "text/plain; charset=utf-8"], ["wkflow-relayed", "1"]],
            "body": {"text": "no such workflow instance\n"},
        },
    }
    assert (second["connection"], second["reused"], second["reply"]["status"]) == (1, True, 401)
    assert ["authorization", "<wrong>"] in second["headers"]
    assert [seen.number for seen in server.requests("orders/a")] == [1]


def test_the_log_is_bounded_in_number_and_in_size(server, connect, monkeypatch):
    monkeypatch.setattr(request_log, "MAX_REQUESTS", 3)
    monkeypatch.setattr(request_log, "MAX_BYTES", 10_000)
    wire = connect()
    for _ in range(5):
        wire.ask("GET", STATUS)
    assert [seen.number for seen in server.requests()] == [3, 4, 5]
    for _ in range(2):
        wire.ask("POST", EVENT, bytes(6000))
    assert [seen.number for seen in server.requests()] == [7]
    wire.ask("DELETE", "/control/v1/requests")
    assert server.requests() == []
