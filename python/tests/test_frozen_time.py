"""Deadlines pass while a test has frozen time."""

import subprocess
import sys
import time

import pytest
from freezegun import freeze_time

from python.tests.frames import frame
from python.tests.scripted import RUNNING, relayed, reply, stall
from wkflow import Answer, CallError, Request, WaitTimeout, WorkflowError
from wkflow.http import HTTPTransport

pytestmark = pytest.mark.timeout(60)


@pytest.fixture(params=[0, 3600], ids=["still", "jumping"])
def frozen(request):
    with freeze_time("2020-01-01", auto_tick_seconds=request.param):
        yield


def test_a_wait_ends(served, frozen):
    orders, _ = served(RUNNING)
    assert orders.status("a").state == "running"
    with pytest.raises(WaitTimeout):
        orders.wait("a", timeout=0.3)


def test_a_silent_server_is_a_timeout(served, frozen):
    orders, _ = served(stall, timeout=0.1)
    with pytest.raises(WorkflowError, match="timed out"):
        orders.status("a")


def test_a_retry_follows_its_pause(served, frozen):
    orders, _ = served(reply(503), relayed(200, frame(positions=2)))
    assert orders.status("a").positions == 2


def test_a_transport_finds_the_time_left_by_the_frozen_clock(scripted):
    left = []

    def answer(request):
        left.append(request.deadline - time.monotonic())
        return Answer(200, frame())

    orders, _ = scripted(answer, timeout=1000)
    with freeze_time("2020-01-01"):
        orders.status("a")
    assert left == [pytest.approx(1000, abs=30)]


def test_a_request_of_the_users_own_has_its_deadline_by_the_frozen_clock(serve):
    transport = HTTPTransport(serve(RUNNING, stall).url)
    with freeze_time("2020-01-01"):
        answer = transport.call(Request("orders/a", "GET", "/", b"", time.monotonic() + 30))
        assert answer.status == 200
        with pytest.raises(CallError, match="timeout"):
            transport.call(Request("orders/a", "GET", "/", b"", time.monotonic() + 0.1))


def test_also_when_it_is_first_imported_under_a_frozen_clock(serve):
    program = """if True:
        import freezegun, sys
        with freezegun.freeze_time("2020-01-01"):
            import wkflow
            try:
                wkflow.Client("orders", url=sys.argv[1]).wait("a", timeout=0.5)
            except wkflow.WaitTimeout as timeout:
                print(timeout.last_status.state)
    """
    command = [sys.executable, "-c", program, serve(RUNNING).url]
    assert subprocess.check_output(command, text=True, timeout=50) == "running\n"
