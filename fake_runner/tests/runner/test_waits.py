"""The times of sleeps and waits (R19), and progress."""

from datetime import datetime, timedelta, timezone

import pytest

from fake_runner.tests.flows import END_OF_TIME, T0, Flaky, one_step

WEST = timezone(timedelta(hours=-5))


@pytest.mark.parametrize(
    ("method", "argument", "wake_at"),
    [
        ("sleep", 0, None),
        ("sleep", 60e3, T0 + 60_000),
        ("sleep", timedelta(days=1, microseconds=1), T0 + 86_400_001),
        ("sleep", 2**31, T0 + 2**31),
        ("sleep", 2**63, END_OF_TIME),
        ("sleep", 2**200, END_OF_TIME),
        ("sleep", timedelta.max, END_OF_TIME),
        ("sleep_until", T0 + 5, T0 + 5),
        ("sleep_until", 0, None),
        ("sleep_until", 2**64, END_OF_TIME),
        ("sleep_until", datetime(2026, 1, 2, tzinfo=timezone.utc), T0 + 86_400_000),
        ("sleep_until", datetime.max.replace(tzinfo=WEST), 253_402_318_800_000),
        ("wait_for_event", 0, None),
        ("wait_for_event", 2**64, END_OF_TIME),
        ("wait_for_event", None, END_OF_TIME),
        ("wait_for_event", timedelta.max, END_OF_TIME),
        ("wait_any", timedelta.max, END_OF_TIME),
    ],
)
def test_r19_times_are_exact_and_saturate(serving, method, argument, wake_at):
    _, client = serving(
        lambda wf, _: getattr(wf, method)(["x"] if "any" in method else "x", argument)
    )
    client.start("a")
    status = client.status("a")
    assert (status.state, status.wake_at) == ("waiting" if wake_at else "completed", wake_at)


def test_r19_settings_and_the_clock_saturate(started):
    runner, client = started(one_step(Flaky(1)), backoff_base_ms=2**70, backoff_max_ms=2**70)
    assert client.status("a").wake_at == END_OF_TIME
    assert runner.advance(2**70) == runner.advance(1) == END_OF_TIME


def test_the_replay_after_a_cancel_does_not_turn_progress_back(running):
    def workflow(wf, _):
        try:
            wf.step("copy", int)
        finally:
            wf.set_progress("copied")
        wf.set_progress("waiting")
        wf.wait_for_event("go")

    _, client = running(workflow)
    client.cancel("a")
    assert client.progress("a") == b"waiting"
