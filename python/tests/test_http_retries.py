"""H7: the pauses, which the conformance cases can only bound."""

import asyncio
import time

import pytest

from python.tests.scripted import RUNNING, relayed, reply
from wkflow import WorkflowError


@pytest.fixture
def pauses(monkeypatch):
    """Record the pauses between attempts in place of taking them."""
    taken, yield_to_loop = [], asyncio.sleep

    async def sleep(seconds):
        taken.append(seconds)
        await yield_to_loop(0)

    monkeypatch.setattr(time, "sleep", taken.append)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return taken


def test_h7_backs_off_with_jitter(served, pauses):
    orders, _ = served(*[reply(502)] * 8, RUNNING, retries=8)
    orders.status("a")
    longest = [0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 2, 2]
    assert all(top / 2 <= pause <= top for pause, top in zip(pauses, longest, strict=True))
    assert pauses != longest


def test_h7_takes_a_retry_after_of_more_digits_than_int_does(served):
    orders, _ = served(relayed(503, b"moving", f"retry-after: {'9' * 5000}"))
    with pytest.raises(WorkflowError, match=r"refused \(503\): moving"):
        orders.send_event("a", "n")
