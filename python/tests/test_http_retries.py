"""H7 and H8: the pauses, which the conformance cases can only bound."""

import asyncio
import time

import pytest

from python.tests.scripted import RUNNING, relayed, reply
from wkflow import WorkflowError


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


def test_h8_a_connection_that_was_idle_for_four_seconds_is_dropped(served, monkeypatch):
    orders, server = served(RUNNING)
    orders.status("a")
    now = time.monotonic
    monkeypatch.setattr("wkflow._core.clock.monotonic", lambda: now() + 4)
    orders.status("a")
    assert len(server.connections) == 2
