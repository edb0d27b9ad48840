"""The built component, held to the cases for H1 to H3 that the fake's gateway passes."""

import pytest

from conformance.drivers.wasm.host import Reply
from fake_runner.tests.http import gateway_cases as cases
from gateway.tests.probe import ORDER, marks
from wkflow import Answer


@pytest.mark.parametrize(("target", "address"), cases.ADDRESSES)
def test_an_id_is_decoded_once(probe, target, address):
    assert probe.send("GET", target).status == 200
    assert [call.address for call in probe.calls] == [address]


@pytest.mark.parametrize(("target", "detail"), cases.INVALID_ADDRESSES)
def test_an_invalid_address_makes_no_call(probe, target, detail):
    response = probe.send("GET", target)
    assert (response.status, response.body.decode(), probe.calls) == (400, detail, [])
    assert marks(response) == [("wkflow-call-error", "invalid-address")]


@pytest.mark.parametrize(("target", "status"), cases.NOT_CALLS)
def test_what_is_no_call_has_neither_header(probe, target, status):
    response = probe.send("GET", target)
    assert (response.status, marks(response), probe.calls) == (status, [], [])


@pytest.mark.parametrize(("outcome", "status", "headers", "body"), cases.OUTCOMES)
def test_an_event_is_sent_once_and_gains_no_retry_after(probe, outcome, status, headers, body):
    if isinstance(outcome, Answer):
        told = [] if outcome.retry_after is None else [("retry-after", str(outcome.retry_after))]
        outcome = Reply(outcome.status, told, outcome.body)
    probe.outcome = outcome

    response = probe.send("POST", f"{ORDER}/event?name=61")

    assert (response.status, dict(marks(response)), response.body) == (status, headers, body)
    assert len(probe.calls) == 1
