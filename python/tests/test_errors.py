import math
import pickle

import pytest

from python.tests.frames import frame
from python.tests.scripted import Script
from wkflow import Answer, CallError, Client, Status, WaitTimeout, WorkflowError, WorkflowFailed


def test_an_error_has_its_parts_and_its_cause(scripted):
    orders, _ = scripted(Answer(500, b"oops {x}\n"), cause := CallError("timeout"))
    with pytest.raises(WorkflowError) as refused:
        orders.status("a")
    with pytest.raises(WorkflowError) as call:
        orders.status("a")
    assert (refused.value.status, refused.value.detail) == (500, "oops {x}")
    assert (call.value.status, call.value.detail) == (None, "call to orders/a timed out")
    assert call.value.__cause__ is cause


@pytest.mark.parametrize(
    "error",
    [
        WorkflowError("refused", "busy", 503),
        WorkflowError("call", "call to a/b timed out", undelivered=True),
        WaitTimeout("too slow", Status("waiting", 5, ["x"])),
        WorkflowFailed(Status("failed", error="no stock")),
        CallError("failed", "why", undelivered=True, transient=False),
    ],
    ids=repr,
)
def test_errors_pickle(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_there_is_no_fifth_kind():
    with pytest.raises(ValueError, match="unknown, finished, refused, call"):
        WorkflowError("timeout")


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda c: c.status(7), TypeError, "id must be str, not int"),
        (lambda c: c.status(b"a"), TypeError, "id must be str, not bytes"),
        (lambda c: c.start("a", object()), ValueError, "the input cannot be sent: "),
        (lambda c: c.send_event("a", b"n"), TypeError, "name must be str"),
        (lambda c: c.send_event("a", "n", {1: 2}), ValueError, "the payload cannot be sent: "),
        (lambda c: c.send_event("a", "n", key=7), TypeError, "key must be str"),
        (lambda c: c.result("a", returns=7), TypeError, "7"),
        (lambda c: c.wait("a", "5"), TypeError, "timeout must be a number"),
        (lambda c: c.wait("a", event=1), TypeError, "event must be str"),
        (lambda c: c.start("a", "x\ud800"), ValueError, "input has a lone surrogate at index 1"),
        (lambda c: c.send_event("a", "\udc80"), ValueError, "name has a lone surrogate"),
        (lambda c: c.wait("a", -1), ValueError, "timeout must be 0 seconds or more"),
        (lambda c: c.wait("a", math.nan), ValueError, "timeout must be 0 seconds or more"),
    ],
)
def test_a_wrong_argument_sends_nothing(scripted, misuse, error, message):
    orders, script = scripted(Answer(200, frame()))
    with pytest.raises(error, match=message):
        misuse(orders)
    assert script.requests == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"class_name": None}, TypeError, "class_name must be str"),
        ({"url": 8080}, TypeError, "url must be str"),
        ({"retries": 1.5}, TypeError, "retries must be int"),
        ({"transport": print}, TypeError, "transport must have a call"),
        ({"retries": -1}, ValueError, "retries must be 0 or more"),
        ({"timeout": 0}, ValueError, "timeout must be more than 0"),
        ({"transport": Script(), "token": "t"}, ValueError, "cannot go with transport"),
    ],
)
def test_a_wrong_setting(options, error, message):
    with pytest.raises(error, match=message):
        Client(**{"class_name": "orders", **options})
