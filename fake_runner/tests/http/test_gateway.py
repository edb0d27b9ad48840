"""H1 to H3: the shared logic, then the fake's gateway over a socket."""

import subprocess
import sys

import pytest

from fake_runner.tests.http import gateway_cases as cases
from fake_runner.tests.http.wire import V1
from wkflow import CallError, Client, Request, WorkflowError
from wkflow._core.gateway import check_token, parse_call, relay
from wkflow_runner import Runner


@pytest.mark.parametrize(("outcome", "status", "headers", "body"), cases.OUTCOMES)
def test_a_call_is_made_once_and_its_outcome_becomes_the_reply(outcome, status, headers, body):
    made = []

    class Transport:
        def call(self, request):
            made.append(request)
            if isinstance(outcome, CallError):
                raise outcome
            return outcome

    reply = relay(Transport(), parse_call("POST", "/call/orders/a/x?y=%2F", b"in", 7.0))

    assert made == [Request("orders/a", "POST", "/x?y=%2F", b"in", 7.0)]
    kind = "application/octet-stream" if status == 200 else "text/plain; charset=utf-8"
    assert (reply.status, reply.body) == (status, body)
    assert dict(reply.headers) == {**headers, "content-type": kind}


@pytest.mark.parametrize("header", [None, b"", b"Bearer", b"Bearer s3", b"s3cret", b"Basic s3cret"])
def test_only_the_token_passes(header):
    assert check_token(header, "s3cret").status == 401
    assert check_token(header, "").status == 401
    assert check_token(b"bearer s3cret", "s3cret") is None


def test_the_shared_logic_needs_nothing_that_a_component_lacks():
    check = (
        "import sys, wkflow._core.gateway; assert not {'attrs', 'httpx', 'ssl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(("target", "address"), cases.ADDRESSES)
def test_an_id_is_decoded_once(runner, connect, target, address):
    runner.client("orders").start(address.removeprefix("orders/"))
    response = connect().ask("GET", target)
    assert (response.status, response.headers["wkflow-relayed"]) == (200, "1")
    assert response.headers["content-type"] == "application/octet-stream"


@pytest.mark.parametrize(
    ("target", "detail"),
    [*cases.INVALID_ADDRESSES, (f"/call/other/a{V1}/status", "no such actor class")],
)
def test_an_invalid_address_is_a_call_error(connect, target, detail):
    status, headers, body = connect().ask("GET", target)
    assert (status, headers["wkflow-call-error"], body) == (400, "invalid-address", detail.encode())


@pytest.mark.parametrize(("target", "status"), cases.NOT_CALLS)
def test_what_is_no_call_cannot_pass_for_an_instances_answer(connect, target, status):
    response = connect().ask("GET", target)
    assert response.status == status
    assert not [name for name in response.headers if name.startswith("wkflow")]


def test_the_longest_class_id_and_event_name_fit():
    class_name, id, name = "c" * 64, "é" * 128, "n" * 31_727
    workflows = {class_name: lambda wf, _: wf.wait_for_event(name, 1000)}
    with (
        Runner(workflows, clock="manual") as runner,
        Client(class_name, url=runner.serve().url) as client,
    ):
        client.start(id)
        client.send_event(id, name, b"fits")
        assert client.result(id) == b"fits"


def test_a_longer_event_name_is_too_large(orders, connect):
    orders.start("a")
    response = connect().ask("POST", f"/call/orders/a{V1}/event?name={'61' * 31_728}")
    assert (response.status, response.headers["wkflow-call-error"]) == (413, "too-large")


@pytest.mark.parametrize("path", ["/call", "/call/orders", "/call/orders/a"])
def test_a_base_url_that_reaches_into_the_gateway_never_reads_as_unknown(server, orders, path):
    orders.start("a")
    with Client("orders", url=server.url + path) as astray, pytest.raises(WorkflowError) as caught:
        astray.status("a")
    assert (caught.value.kind, caught.value.undelivered) == ("call", True)
    assert "the base URL must end before /call" in str(caught.value)


def test_call_is_an_id_like_any_other(orders):
    assert orders.start("call").state == "running"
