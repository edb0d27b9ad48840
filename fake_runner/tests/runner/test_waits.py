"""Sleeps and events: R10, R11, R19, K1 and K2."""

from datetime import datetime, timedelta, timezone

import pytest

from fake_runner.tests.flows import END_OF_TIME, T0, Flaky, one_step, script, waits
from wkflow import Status


def test_r10_a_sleep_records_its_wake_time_when_first_reached(serving):
    runner, client = serving(script("sleep:nap"))
    client.start("a")
    runner.advance(999)
    client.send_event("a", "poke")
    assert client.status("a") == Status("waiting", T0 + 1_000, positions=1)
    runner.advance(1)
    assert client.status("a") == Status("completed", output=b"done", positions=1)


@pytest.mark.parametrize(
    ("method", "argument", "wake_at"),
    [
        ("sleep", 0, None),
        ("sleep", 60e3, T0 + 60_000),
        ("sleep", timedelta(days=1, microseconds=1), T0 + 86_400_001),
        ("sleep", 2**31, T0 + 2**31),
        ("sleep", 2**63, END_OF_TIME),
        ("sleep", 2**200, END_OF_TIME),
        ("sleep_until", T0 + 5, T0 + 5),
        ("sleep_until", 0, None),
        ("sleep_until", 2**64, END_OF_TIME),
        ("sleep_until", datetime(2026, 1, 2, tzinfo=timezone.utc), T0 + 86_400_000),
        ("wait_for_event", 0, None),
        ("wait_for_event", 2**64, END_OF_TIME),
        ("wait_for_event", None, END_OF_TIME),
    ],
)
def test_r19_times_are_exact_and_saturate(serving, method, argument, wake_at):
    _, client = serving(lambda wf, _: getattr(wf, method)("x", argument))
    client.start("a")
    status = client.status("a")
    assert (status.state, status.wake_at) == ("waiting" if wake_at else "completed", wake_at)


def test_r19_settings_and_the_clock_saturate(serving):
    runner, client = serving(one_step(Flaky(1)), backoff_base_ms=2**70, backoff_max_ms=2**70)
    client.start("a")
    assert client.status("a").wake_at == END_OF_TIME
    assert runner.advance(2**70) == runner.advance(1) == END_OF_TIME


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda wf: wf.sleep("x", 1.5), "duration must be whole milliseconds or a timedelta"),
        (lambda wf: wf.sleep("x", -1), "duration must not be negative"),
        (lambda wf: wf.sleep_until("x", datetime(2030, 1, 1)), "moment must have a time zone"),
        (lambda wf: wf.wait_for_event(b"x"), "name must be str"),
        (lambda wf: wf.wait_for_event("x" * 31_728), "name must be at most 31727 bytes"),
        (lambda wf: wf.step("\ud800", int), "name has a lone surrogate"),
        (lambda wf: wf.step("x", 12), "a step takes a function to call"),
    ],
)
def test_a_wrong_argument_is_named_and_records_nothing(serving, call, text):
    runner, client = serving(lambda wf, _: call(wf))
    client.start("a")
    history = runner.history("w", "a")
    assert text in history.instance.last_crash
    assert history.positions == ()


def test_r11_a_wait_shows_its_name_and_deadline(serving):
    _, client = serving(waits)
    client.start("a")
    assert client.status("a") == Status("waiting", T0 + 10_000, ["go"], positions=1)


def test_r11_waits_take_the_oldest_event_of_their_name(serving):
    def workflow(wf, input):
        wf.sleep("nap", 1)
        return repr([wf.wait_for_event(name, 5) for name in "babbb"])

    runner, client = serving(workflow)
    client.start("a")
    for name, payload in [("a", "1"), ("b", "2"), ("c", "3"), ("b", ""), ("b", "5")]:
        client.send_event("a", name, payload)
    runner.advance(6)
    assert client.result("a") == b"[b'2', b'1', b'', b'5', None]"
    assert [e.taken_by for e in runner.history("w", "a").events] == [2, 1, None, 3, 4]


def test_r11_a_wait_looks_for_an_event_before_its_deadline(serving):
    def workflow(wf, input):
        wf.sleep("nap", 1)
        return wf.wait_for_event("go", 0)

    runner, client = serving(workflow)
    client.start("a")
    client.send_event("a", "go", "in time")
    assert runner.run_until_blocked("w", "a").output == b"in time"


def test_r11_a_second_wait_after_the_first_timed_out(serving):
    runner, client = serving(lambda wf, _: repr([waits(wf, b""), waits(wf, b"")]))
    client.start("a")
    runner.advance(10_000)
    assert client.status("a") == Status("waiting", T0 + 20_000, ["go"], positions=2)
    client.send_event("a", "go", "late")
    assert client.result("a") == b"[None, b'late']"


@pytest.mark.parametrize(("stale", "wake_at"), [(False, T0 + 12_000), (True, T0 + 1_000)])
def test_k1_on_request_a_past_sleep_shows_in_later_statuses(serving, stale, wake_at):
    runner, client = serving(script("sleep:a", "sleep:b", "event:go"), stale_wake_at=stale)
    client.start("a")
    runner.advance(11_999)
    assert client.status("a") == Status("waiting", wake_at, ["go"], positions=3)
    runner.advance(1)
    assert client.status("a") == Status("completed", output=b"done", positions=3)


def test_k2_a_name_with_a_newline_is_listed_as_two_and_delivered_whole(serving):
    _, client = serving(script("event:x\ny"))
    client.start("a")
    client.send_event("a", "x")
    assert client.status("a").waiting_for == ["x", "y"]
    client.send_event("a", "x\ny")
    assert client.status("a").state == "completed"


def test_progress_takes_no_position_and_replay_never_turns_it_back(running):
    def workflow(wf, _):
        for done in range(3):
            wf.set_progress({"done": done})
            wf.wait_for_event("next")
        wf.set_progress("all")

    _, client = running(workflow)
    for done in range(3):
        assert client.progress("a") == b'{"done":%d}' % done
        client.send_event("a", "only a replay")
        assert client.progress("a") == b'{"done":%d}' % done
        client.send_event("a", "next")
    assert (client.progress("a"), client.status("a").positions) == (b"all", 3)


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
