import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from python.tests.frames import frame
from python.tests.scripted import Script
from wkflow import STATES, Answer, Client, Status, WorkflowError

U64 = st.integers(0, 2**64 - 1)
STATUSES = st.builds(
    Status,
    state=st.sampled_from(STATES),
    wake_at=st.none() | st.integers(1, 2**64 - 1),
    waiting_for=st.lists(st.text(min_size=1).filter(lambda name: "\n" not in name), max_size=3),
    output=st.none() | st.binary(),
    error=st.none() | st.text(min_size=1),
    positions=U64,
)


def read(data):
    """The status in a frame, or None if it is malformed (E4)."""
    try:
        return Client("orders", transport=Script(Answer(200, data))).status("a")
    except WorkflowError as error:
        assert (error.kind, error.status) == ("refused", 200)
        assert str(error) == "refused (200): malformed status"
        return None


def frame_of(status):
    return frame(
        status.state.encode(),
        status.wake_at or 0,
        "\n".join(status.waiting_for).encode(),
        status.output is not None,
        status.output or b"",
        (status.error or "").encode(),
        status.positions,
    )


@given(STATUSES, st.data())
def test_a_damaged_frame_is_malformed_or_a_status(status, data):
    damaged = bytearray(frame_of(status))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    status = read(bytes(damaged))
    assert status is None or read(frame_of(status)) == status


def test_status_is_a_frozen_record():
    assert STATES == ("running", "waiting", "completed", "failed", "cancelled")
    assert [Status(state).is_finished for state in STATES] == [False, False, True, True, True]
    assert dataclasses.astuple(Status("running")) == ("running", None, [], None, None, 0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        Status("running").state = "failed"
