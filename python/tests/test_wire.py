import array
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


def test_q1_to_q5(scripted):
    orders, script = scripted(Answer(200, frame()))
    orders.start("a", "é")
    orders.status("a")
    orders.send_event("a", "clé", b"\0\xff")
    orders.send_event("a", "")
    orders.cancel("a")
    assert [(r.address, r.method, r.path, r.body) for r in script.requests] == [
        ("orders/a", "POST", "/wasmkeep-workflow/v1/start", b"\xc3\xa9"),
        ("orders/a", "GET", "/wasmkeep-workflow/v1/status", b""),
        ("orders/a", "POST", "/wasmkeep-workflow/v1/event?name=636cc3a9", b"\0\xff"),
        ("orders/a", "POST", "/wasmkeep-workflow/v1/event?name=", b""),
        ("orders/a", "POST", "/wasmkeep-workflow/v1/cancel", b""),
    ]


def test_q3_ignores_the_body_of_its_answer(scripted):
    orders, _ = scripted(Answer(200, b"not a frame"))
    assert orders.send_event("a", "n") is None


@pytest.mark.parametrize(
    "body", [bytearray(b"ab"), memoryview(b"a-b-")[::2], array.array("B", b"ab")], ids=type
)
def test_any_bytes_like_is_a_body(scripted, body):
    orders, script = scripted(Answer(200, frame()))
    orders.start("a", body)
    assert script.requests[0].body == b"ab"


def test_the_frame_on_the_protocol_page():
    data = bytes.fromhex(
        "0000000777616974696e67000000000000002a0000000d617070726f7665640a70616964"
        "000000000000000000000000000000000000000000000003"
    )
    assert read(data) == Status("waiting", 42, ["approved", "paid"], positions=3)


@given(STATUSES, st.binary())
def test_s1_to_s10_any_status_is_read_back_whatever_follows_it(status, extra):
    assert read(frame_of(status) + extra) == status


@given(STATUSES)
def test_s7_every_shorter_frame_is_malformed(status):
    data = frame_of(status)
    assert not any(read(data[:length]) for length in range(len(data)))


@given(STATUSES, st.data())
def test_a_damaged_frame_is_malformed_or_a_status(status, data):
    damaged = bytearray(frame_of(status))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    status = read(bytes(damaged))
    assert status is None or read(frame_of(status)) == status


@pytest.mark.parametrize("state", [b"", b"Running", b"running ", b"canceled", b"running\0"])
def test_s1_any_other_state_is_malformed(state):
    assert read(frame(state)) is None


def test_s3_splits_on_newline_alone_and_drops_empty_names():
    names = "\na\r\n\nb\u2028c\x85\n\ufeff\0".encode()
    assert read(frame(names=names)).waiting_for == ["a\r", "b\u2028c\x85", "\ufeff\0"]


@pytest.mark.parametrize("has_output", [0, 2, 257, 2**32 + 1, 2**56])
def test_s4_only_exactly_one_means_an_output(has_output):
    assert read(frame(has_output=has_output, output=b"x", positions=7)) == Status(
        "running", positions=7
    )


def test_s7_a_huge_length_is_only_malformed():
    assert read(b"\xff\xff\xff\xffrunning") is None


@pytest.mark.parametrize("field", ["names", "error"])
@pytest.mark.parametrize("text", [b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"])
def test_s9_utf8_is_strict(field, text):
    assert read(frame(**{field: text})) is None


def test_status_is_a_frozen_record():
    assert STATES == ("running", "waiting", "completed", "failed", "cancelled")
    assert [Status(state).is_finished for state in STATES] == [False, False, True, True, True]
    assert dataclasses.astuple(Status("running")) == ("running", None, [], None, None, 0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        Status("running").state = "failed"
