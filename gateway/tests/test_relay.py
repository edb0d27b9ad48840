"""What the built component carries each way: routes, headers and bodies."""

import pytest

from conformance.drivers.wasm.host import Call, Reply
from gateway.tests.probe import AUTHORIZATION, ORDER, ROUTES, marks, unreadable
from wkflow import CallError

RELAYED = ("wkflow-relayed", "1")
EVENT = f"{ORDER}/event?name=61"


def length(size):
    return [AUTHORIZATION, ("Content-Length", str(size).encode())]


@pytest.mark.parametrize(
    ("method", "route", "body"),
    [
        ("POST", f"{ROUTES}/start", b"\0input\xff"),
        ("GET", f"{ROUTES}/status", b""),
        ("POST", f"{ROUTES}/event?name=636cc3a9", b"payload"),
        ("POST", f"{ROUTES}/event?name=", b""),
        ("POST", f"{ROUTES}/cancel", b""),
        ("POST", "/wkflow/v1/event?name=61&key=6b", b"payload"),
        ("GET", "/wkflow/v1/progress", b""),
    ],
)
def test_each_operation_becomes_one_call(probe, method, route, body):
    response = probe.send(method, f"/call/orders/o-1{route}", length(len(body)), [body])
    assert probe.calls == [Call("orders/o-1", method, route, [], body)]
    assert (response.status, marks(response), response.body) == (200, [RELAYED], b"the answer")


def test_no_header_of_the_caller_reaches_the_actor_or_comes_back(probe):
    plain = probe.send()
    names = ("cookie", "x-wasmkeep-caller", "retry-after", "wkflow-call-error", "content-type")
    assert probe.send(headers=[AUTHORIZATION, *((name, b"1") for name in names)]) == plain
    assert [call.headers for call in probe.calls] == [[], []]


def test_no_header_of_the_actor_reaches_the_caller(probe):
    plain = probe.send()
    names = ("set-cookie", "wkflow-call-error", "content-length", "content-type")
    probe.outcome = Reply(200, [(name, "1") for name in names], plain.body)
    assert probe.send() == plain


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [("7", [("retry-after", "7")]), ("0", [("retry-after", "0")]), ("1\r\nx: y", []), ("", [])],
)
def test_the_retry_after_of_the_host_is_left_to_the_client(probe, given, passed_on):
    probe.outcome = Reply(503, [("Retry-After", given)], b"busy")
    response = probe.send(target=EVENT)
    assert (response.status, marks(response)) == (503, [RELAYED, *passed_on])
    assert len(probe.calls) == 1


def test_a_call_that_a_busy_host_turned_away_may_be_sent_again(probe):
    probe.outcome = CallError("failed", "front busy: 25 calls wait on orders/o-1")
    response = probe.send(target=EVENT)
    assert (response.status, marks(response)) == (503, [RELAYED, ("retry-after", "1")])
    assert (response.body, len(probe.calls)) == (b"front busy: 25 calls wait on orders/o-1", 1)

    probe.outcome = CallError("failed", "the actor trapped: front busy: in its own words")
    assert marks(probe.send(target=EVENT)) == [("wkflow-call-error", "failed")]


def test_bodies_that_take_several_reads_and_writes_arrive_whole(probe):
    body = bytes(range(251)) * 140
    probe.outcome = Reply(200, [], body[::-1])
    response = probe.send(body=[body[:1], b"", body[1:20_000], body[20_000:]])
    assert (probe.calls[0].body, response.body) == (body, body[::-1])
    assert ("content-length", str(len(body))) in response.headers


@pytest.mark.parametrize("size", [16_777_217, 2**64])
def test_a_declared_length_past_the_limit_is_refused_unread(probe, size):
    response = probe.send(headers=length(size), body=unreadable())
    assert (response.status, marks(response)) == (413, [("wkflow-call-error", "too-large")])
    assert probe.calls == []


def broken():
    yield b"pay"
    raise ConnectionResetError


@pytest.mark.parametrize(
    ("headers", "body"),
    [([AUTHORIZATION], broken), (length(7), broken), (length(16_777_216), lambda: [b"pay"])],
)
def test_part_of_a_body_is_never_relayed(probe, headers, body):
    response = probe.send(target=EVENT, headers=headers, body=body())
    assert (response.status, marks(response), probe.calls) == (400, [], [])
    assert response.body == b"the request's body ended early\n"
