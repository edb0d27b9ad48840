"""The alarm, its retries, and the runner's clock."""

import itertools
import threading

import pytest

from wkflow_runner._host.clock import MANUAL_START

TABLE = "exec('CREATE TABLE IF NOT EXISTS rang (at)')"
RING = "exec('INSERT INTO rang VALUES (?)', Date.now())"


def alarm_in(ms):
    return f"alarms.setAlarm(BigInt(Date.now() + {ms}))"


@pytest.fixture
def ringing(make_probe):
    """An actor whose alarm is due in 5 s, and whose handler notes the time and goes on as told."""

    def make(sequel=""):
        js = make_probe({"ON_INIT": TABLE, "ON_ALARM": f"{RING}; {sequel}"})
        js(alarm_in(5000))
        return js

    return make


def rings(js, within_ms):
    js.runner.advance(within_ms)
    return [at - MANUAL_START for [at] in js("query('SELECT at FROM rang')")]


def test_it_rings_once_at_its_time(ringing):
    js = ringing()
    assert js("alarms.getAlarm()") == MANUAL_START + 5000
    assert rings(js, 4999) == []
    assert js.runner.advance_to_next() == MANUAL_START + 5000
    assert (rings(js, 10**9), js("alarms.getAlarm()")) == ([5000], None)


def test_a_past_time_rings_at_once_and_a_cleared_one_never(ringing):
    js = ringing()
    js("alarms.clearAlarm()")
    assert rings(js, 9000) == []
    js("alarms.setAlarm(0n)")
    assert rings(js, 0) == [9000]


def test_one_that_the_handler_sets_stands_even_for_the_same_time(ringing):
    again = "if (query('SELECT 1 FROM rang').length < 3) alarms.setAlarm(BigInt(Date.now()))"
    assert rings(ringing(again), 10**6) == [5000] * 3


def test_one_that_the_handler_sets_and_rolls_back_does_not(ringing):
    assert rings(ringing(f"exec('BEGIN'); {alarm_in(1)}"), 10**6) == [5000]


@pytest.mark.parametrize("failure", ["throw 'no'", "trap()"])
def test_a_failure_is_retried_after_a_second_doubling_to_five_minutes(ringing, failure, log):
    times = rings(ringing(failure), 1_200_000)
    pauses = [later - at for at, later in itertools.pairwise(times)]
    assert pauses == [1000 << n for n in range(9)] + [300_000] * 2
    assert "probe/a: on-alarm " in log.text and "again in 1,000 ms" in log.text


@pytest.mark.parametrize(
    ("change", "times"),
    [
        (alarm_in(7000), [5000, 12_000]),
        (alarm_in(10), [5000, 6000, 8000, 12_000]),
        ("alarms.clearAlarm()", [5000]),
    ],
)
def test_after_a_failure_a_later_alarm_or_a_clear_stands(ringing, change, times):
    assert rings(ringing(f"{change}; throw 'no'"), 12_000) == times


def test_an_alarm_that_a_request_sets_does_not_inherit_earlier_failures(ringing):
    js = ringing("throw 'no'")
    assert rings(js, 10_000) == [5000, 6000, 8000]
    js(alarm_in(500))
    assert rings(js, 2000)[3:] == [10_500, 11_500]


def test_an_actor_that_is_taken_away_rings_when_it_is_back(ringing):
    js = ringing()
    js.runner.mocks.take_away("probe", "a", 8000)
    assert rings(js, 9000) == [8000]


def test_a_sleep_inside_an_event_ends_on_the_manual_clock(js):
    measured = "const [at, ns] = [Date.now(), monotonic.now()]; sleep(20)"
    wall_ms, monotonic_ns = js(f"{measured}; [Date.now() - at, monotonic.now() - ns]")
    assert wall_ms == 0 and 20_000_000 <= monotonic_ns < 10**12


def test_it_rings_by_itself_on_the_real_clock(make_probe):
    js, rang = make_probe(clock="real"), threading.Event()
    js.actors.on_event = lambda id, kind, fuel: kind == "on-alarm" and rang.set()
    js(alarm_in(30))
    assert rang.wait(60)
