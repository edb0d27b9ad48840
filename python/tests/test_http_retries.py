"""H7 and H8: what is sent again, and when."""

import asyncio
import time

import pytest

from python.tests.scripted import RUNNING, close_after, relayed, reply, reset_after
from wkflow import WorkflowError

OPERATIONS = {
    "start": lambda orders: orders.start("a"),
    "status": lambda orders: orders.status("a"),
    "cancel": lambda orders: orders.cancel("a"),
    "event": lambda orders: orders.send_event("a", "n"),
}
ALL, NOT_EVENTS, NONE = set(OPERATIONS), set(OPERATIONS) - {"event"}, set()
RETRIED = {
    "host-429": (relayed(429, b"", "retry-after: 0"), ALL),
    "host-503": (relayed(503, b"", "Retry-After: 1"), ALL),
    "host-503-bare": (relayed(503), NONE),
    "host-503-date": (relayed(503, b"", "retry-after: Fri, 01 Jan 2100 00:00:00 GMT"), NONE),
    "host-503-negative": (relayed(503, b"", "retry-after: -1"), NONE),
    "host-500": (relayed(500, b"", "retry-after: 0"), NONE),
    "closed": (close_after(), NOT_EVENTS),
    "reset": (reset_after(), NOT_EVENTS),
    "cut-short": (close_after(RUNNING[:-1]), NOT_EVENTS),
    "timeout": (reply(504, b"", "wkflow-call-error: timeout"), NOT_EVENTS),
    "failed": (relayed(503, b"", "wkflow-call-error: failed", "retry-after: 0"), NOT_EVENTS),
    "too-large": (reply(413, b"", "wkflow-call-error: too-large"), NONE),
    "reentrant": (reply(508, b"", "wkflow-call-error: reentrant"), NONE),
    "invalid": (reply(400, b"", "wkflow-call-error: invalid-address"), NONE),
    "proxy-429": (reply(429, b"", "retry-after: 0"), NOT_EVENTS),
    "proxy-502": (reply(502), NOT_EVENTS),
    "proxy-503": (reply(503, b"", "retry-after: 0"), NOT_EVENTS),
    "proxy-504": (reply(504), NOT_EVENTS),
    "proxy-500": (reply(500), NONE),
    "proxy-401": (reply(401), NONE),
}


@pytest.fixture
def pauses(monkeypatch):
    """Record the pauses between attempts in place of taking them, and run `pauses.then`."""

    class Pauses(list):
        then = staticmethod(lambda: None)

        def take(self, seconds):
            self.append(seconds)
            self.then()

    taken, yield_to_loop = Pauses(), asyncio.sleep

    async def sleep(seconds):
        taken.take(seconds)
        await yield_to_loop(0)

    monkeypatch.setattr(time, "sleep", taken.take)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return taken


@pytest.mark.parametrize("name", RETRIED)
def test_h7_what_is_retried(served, pauses, name):
    answer, expected = RETRIED[name]
    for operation_name, operation in OPERATIONS.items():
        orders, server = served(answer)
        with pytest.raises(WorkflowError):
            operation(orders)
        assert len(server.requests) == (3 if operation_name in expected else 1), operation_name


def test_h7_backs_off_with_jitter(served, pauses):
    orders, _ = served(*[reply(502)] * 8, RUNNING, retries=8)
    orders.status("a")
    longest = [0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 2, 2]
    assert all(top / 2 <= pause <= top for pause, top in zip(pauses, longest, strict=True))
    assert pauses != longest


def test_h7_honours_retry_after(served, pauses):
    orders, _ = served(
        relayed(429, b"", "retry-after: 007"), reply(503, b"", "retry-after: 3"), RUNNING
    )
    orders.status("a")
    assert pauses == [7, 3]


@pytest.mark.parametrize("seconds", ["31", "9" * 5000], ids=["31", "huge"])
def test_h7_reports_at_once_what_the_deadline_cannot_outwait(served, pauses, seconds):
    orders, _ = served(relayed(503, b"moving", f"retry-after: {seconds}"))
    with pytest.raises(WorkflowError, match=r"refused \(503\): moving"):
        orders.send_event("a", "n")
    assert pauses == []


def test_h7_an_event_is_retried_until_there_is_a_connection(make_client, serve, pauses):
    server = serve(RUNNING, listening=False)
    orders = make_client("orders", url=server.url)
    with pytest.raises(
        WorkflowError, match=r"could not connect to 127.*: Connection refused"
    ) as raised:
        orders.send_event("a", "n")
    assert (raised.value.undelivered, len(pauses)) == (True, 2)
    pauses.then = server.listen
    orders.send_event("a", "n")
    assert len(server.requests) == 1


@pytest.mark.parametrize("first", [close_after(), relayed(503, b"", "retry-after: 0")])
def test_e9_speaks_of_every_attempt(served, pauses, first):
    orders, _ = served(first, reply(404))
    with pytest.raises(WorkflowError, match="HTTP 404") as raised:
        orders.start("a")
    assert not raised.value.undelivered


@pytest.mark.parametrize("loss", [close_after(), reset_after()], ids=["closed", "reset"])
def test_h8_an_event_whose_reply_is_lost_on_a_reused_connection(served, loss):
    orders, server = served(RUNNING, loss, RUNNING)
    orders.status("a")
    with pytest.raises(WorkflowError, match="connection broke") as raised:
        orders.send_event("a", "n")
    assert not raised.value.undelivered
    assert (len(server.requests), len(server.connections)) == (2, 1)


def test_h8_a_closed_idle_connection_does_not_fail_an_event(served):
    orders, server = served(RUNNING, retries=0)
    orders.status("a")
    server.close_connections()
    orders.send_event("a", "n")
    assert (len(server.requests), len(server.connections)) == (2, 2)


def test_h8_a_connection_that_was_idle_for_four_seconds_is_dropped(served, monkeypatch):
    orders, server = served(RUNNING)
    orders.status("a")
    now = time.monotonic
    monkeypatch.setattr("wkflow._core.clock.monotonic", lambda: now() + 4)
    orders.status("a")
    assert len(server.connections) == 2
