import itertools

import pytest

from python.tests.frames import frame
from wkflow import Answer, CallError, WaitTimeout

pytestmark = pytest.mark.usefixtures("clock")

RUNNING = Answer(200, frame())
ASLEEP = Answer(200, frame(b"waiting", wake_at=2**62))
NEEDS_APPROVAL = Answer(200, frame(b"waiting", names=b"paid\napproved"))
DONE = Answer(200, frame(b"completed", has_output=1, output=b"shipped"))
DOWN = CallError("failed", "down")


def test_w1_reports_the_last_status_at_its_deadline(scripted, clock):
    orders, script = scripted(RUNNING, NEEDS_APPROVAL, DOWN)
    with pytest.raises(WaitTimeout, match="orders/a did not finish within 5 s") as raised:
        orders.wait("a", timeout=5)
    assert isinstance(raised.value, TimeoutError)
    assert raised.value.last_status.waiting_for == ["paid", "approved"]
    assert clock.now == pytest.approx(5)
    assert {request.deadline for request in script.requests} == {5}


@pytest.mark.parametrize("timeout", [None, 0])
def test_w1_a_poll_keeps_the_clients_own_deadline(scripted, timeout):
    orders, script = scripted(DONE, timeout=3)
    orders.wait("a", timeout=timeout)
    assert script.requests[0].deadline == 3


def test_w2_pauses_grow_from_a_millisecond_to_a_second_whatever_wake_at_says(scripted, clock):
    orders, _ = scripted(*[ASLEEP] * 30, DONE)
    orders.wait("a")
    assert (clock.sleeps[0], clock.sleeps[-1]) == (0.001, 1)
    assert all(a <= b <= 1.5 * a for a, b in itertools.pairwise(clock.sleeps))


def test_w2_near_the_deadline_a_pause_is_half_of_what_is_left(scripted, clock):
    orders, _ = scripted(RUNNING)
    with pytest.raises(WaitTimeout):
        orders.wait("a", timeout=5)
    *halves, last = clock.sleeps[-6:]
    assert 0.01 <= last < 0.02
    assert halves == pytest.approx([16 * last, 8 * last, 4 * last, 2 * last, last])
