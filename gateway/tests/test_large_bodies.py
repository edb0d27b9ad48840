"""A5's edge, on the component's source: the test host cannot carry this many bytes."""

import itertools
from unittest import mock

import pytest

from gateway.tests.probe import AUTHORIZATION, ENV, ORDER, marks
from wkflow import Answer
from wkflow_runner._guest.gateway.policy import Incoming, answer

MIB = bytes(1 << 20)


def start(host, declared_length, chunks):
    incoming = Incoming("POST", f"{ORDER}/start", AUTHORIZATION[1], declared_length, chunks)
    return answer(incoming, ENV.get, host)


@pytest.mark.parametrize("declared_length", [None, 16_777_216])
def test_a_body_at_the_limit_is_relayed(declared_length):
    host = mock.Mock(**{"call.return_value": Answer(200)})
    assert start(host, declared_length, [MIB] * 16).status == 200
    assert len(host.call.call_args.args[0].body) == 16_777_216


def test_reading_stops_at_the_first_byte_past_the_limit():
    host = mock.Mock()
    chunks = itertools.chain([MIB] * 16, [b"x", b"unread"])
    reply = start(host, None, chunks)
    assert (reply.status, marks(reply)) == (413, [("wkflow-call-error", "too-large")])
    assert list(chunks) == [b"unread"]
    host.call.assert_not_called()
