"""H2 to H6: what comes back."""

import gzip
import socket

import pytest

from python.tests.frames import frame
from python.tests.scripted import RUNNING, close_after, drip, relayed, reply, reset_after, stall
from wkflow import WorkflowError

LIMIT = 16_777_216
HEAD = b"HTTP/1.1 200 OK\r\nwkflow-relayed: 1\r\n"
CHUNKED = HEAD + b"transfer-encoding: chunked\r\n\r\n"
FAILED = "call to orders/a failed: "


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def call_error(kind, body=b""):
    return relayed(404, body, f"wkflow-call-error: {kind}")


def failure(orders):
    with pytest.raises(WorkflowError) as raised:
        orders.status("a")
    return raised.value


@pytest.mark.parametrize(
    ("answer", "message", "undelivered"),
    [
        (relayed(404), "no such workflow instance", False),
        (relayed(302, b"x", "location: /"), "refused (302): x", False),
        (call_error("invalid-address", b"why"), "invalid address orders/a: why", True),
        (call_error("too-large"), "call to orders/a: body too large", False),
        (call_error("timeout"), "call to orders/a timed out", False),
        (call_error("failed", b" \xff\n"), FAILED + " \ufffd\n", False),
        (call_error("Timeout", b"new"), FAILED + "new", False),
        (call_error("", b"new"), FAILED + "new", False),
        (reply(404, b"Not Found\n"), FAILED + "HTTP 404: Not Found", True),
        (reply(404, b"", "wkflow-relayed: 0", "wkflow-relayed: 1"), FAILED + "HTTP 404: ", True),
        (reply(200, b"<html>"), FAILED + "HTTP 200: <html>", False),
        (reply(409), FAILED + "HTTP 409: ", False),
        (reply(307, b"", "location: /again"), FAILED + "HTTP 307: ", False),
        (reply(500, b" x" + "é".encode() * 150), FAILED + "HTTP 500: x" + "é" * 99, False),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_h2_to_h4(served, answer, message, undelivered):
    orders, server = served(answer, retries=0)
    error = failure(orders)
    assert (str(error), error.undelivered) == (message, undelivered)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        CHUNKED + chunk(frame()[:9]) + chunk(frame()[9:]) + chunk(b""),
        close_after(HEAD + b"\r\n" + frame()),
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + RUNNING,
        reply(200, frame(), "WKFLOW-Relayed:  1 "),
        relayed(200, frame().ljust(LIMIT)),
    ],
    ids=["chunked", "until-close", "after-1xx", "header-case", "at-the-limit"],
)
def test_h5_whole_bodies(served, answer):
    orders, _ = served(answer)
    assert orders.status("a").state == "running"


@pytest.mark.parametrize(
    "answer",
    [
        close_after(relayed(200, frame() + b"extra")[:-1]),
        close_after(relayed(404, b"no such")[:-1]),
        close_after(CHUNKED + chunk(frame())),
        reset_after(HEAD + b"\r\n" + frame()),
        close_after(HEAD),
        close_after(b"SSH-2.0\r\n\r\n"),
    ],
    ids=["length", "404", "chunked", "reset", "head", "not-http"],
)
def test_h5_a_body_that_ends_early_is_never_an_answer(served, answer):
    orders, _ = served(answer, retries=0)
    error = failure(orders)
    assert str(error).startswith(FAILED + "connection broke: ")
    assert not error.undelivered


@pytest.mark.parametrize(
    "start",
    [HEAD + b"content-length: %d\r\n\r\n" % (LIMIT + 1), CHUNKED + chunk(bytes(LIMIT + 1))],
    ids=["declared", "chunked"],
)
def test_h5_reading_stops_past_the_limit(served, start):
    orders, server = served(start, RUNNING)
    error = failure(orders)
    assert (str(error), error.undelivered) == ("call to orders/a: body too large", False)
    assert len(server.requests) == 1
    assert orders.status("a").state == "running"


def test_h5_compression_is_not_undone(served):
    orders, _ = served(relayed(200, gzip.compress(frame()), "content-encoding: gzip"))
    assert str(failure(orders)) == "refused (200): malformed status"


@pytest.mark.parametrize(
    "answer",
    [
        stall,
        drip(HEAD, b"x-pad: " + b"x" * 1000 + b"\r\ncontent-length: 0\r\n\r\n"),
        drip(HEAD + b"content-length: 1000\r\n\r\n", frame().ljust(1000)),
    ],
    ids=["stall", "head-drips", "body-drips"],
)
def test_h6_one_deadline(served, answer):
    orders, _ = served(answer, timeout=0.3)
    assert str(failure(orders)) == "call to orders/a timed out"


@pytest.mark.parametrize(("scheme", "undelivered"), [("http", False), ("https", True)])
def test_h6_covers_a_blocked_write_and_a_silent_handshake(make_client, scheme, undelivered):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        orders = make_client(
            "orders", url=f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}", timeout=1
        )
        with pytest.raises(WorkflowError, match="timed out") as raised:
            orders.send_event("a", "n", bytes(LIMIT))
    assert raised.value.undelivered is undelivered


def test_h6_may_be_endless(served):
    orders, _ = served(RUNNING, timeout=float("inf"))
    assert orders.status("a").state == "running"
