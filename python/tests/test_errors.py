import math
import pickle

import pytest

from python.tests.frames import frame
from python.tests.scripted import Script
from wkflow import Answer, CallError, Client, Status, WaitTimeout, WorkflowError, WorkflowFailed

REENTRANT = "call to orders/a would re-enter an actor already in this call chain"


@pytest.mark.parametrize(
    ("outcome", "kind", "status", "message", "undelivered"),
    [
        (Answer(404, b"anything"), "unknown", None, "no such workflow instance", False),
        (Answer(409), "finished", None, "the workflow instance has finished", False),
        (Answer(500, b"oops {x}\n"), "refused", 500, "refused (500): oops {x}", False),
        (Answer(201, frame()[4:11]), "refused", 201, "refused (201): running", False),
        (Answer(403), "refused", 403, "refused (403): ", False),
        (CallError("invalid-address", "no"), "call", None, "invalid address orders/a: no", True),
        (CallError("reentrant"), "call", None, REENTRANT, True),
        (CallError("too-large"), "call", None, "call to orders/a: body too large", False),
        (CallError("timeout"), "call", None, "call to orders/a timed out", False),
        (CallError("failed", " x "), "call", None, "call to orders/a failed:  x ", False),
    ],
)
def test_e1_to_e5_and_e9(scripted, outcome, kind, status, message, undelivered):
    orders, _ = scripted(outcome)
    for operation in (
        orders.start,
        orders.status,
        orders.cancel,
        lambda id: orders.send_event(id, "n"),
    ):
        with pytest.raises(WorkflowError) as raised:
            operation("a")
        error = raised.value
        assert (error.kind, error.status, str(error)) == (kind, status, message)
        assert error.undelivered is undelivered
        if kind == "call":
            assert (error.detail, error.__cause__) == (message, outcome)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (b"\xe2\x82", "\ufffd"),
        (b"\xed\xa0\x80", "\ufffd" * 3),
        (b"\xf0\x9f\x92a\xc0\x80", "\ufffda\ufffd\ufffd"),
        ("\t\r\x85\xa0\u1680\u2000 a b\u200a\u2028\u2029\u202f\u205f\u3000".encode(), "a b"),
        (b"\x1c a \x1f", "\x1c a \x1f"),
        ("\ufeffa\u200b".encode(), "\ufeffa\u200b"),
    ],
)
def test_e6(scripted, body, text):
    orders, _ = scripted(Answer(500, body))
    with pytest.raises(WorkflowError) as raised:
        orders.status("a")
    assert raised.value.detail == text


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
        (lambda c: c.start("a", 7), TypeError, "input must be str or bytes-like, not int"),
        (lambda c: c.start("a", None), TypeError, "input must be str or bytes-like"),
        (lambda c: c.send_event("a", b"n"), TypeError, "name must be str"),
        (lambda c: c.send_event("a", "n", {}), TypeError, "payload must be str or bytes-like"),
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
