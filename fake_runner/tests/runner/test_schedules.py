"""`wkflow_runner.schedules:schedule`."""

import json
from datetime import datetime, timedelta

import pytest

from wkflow_runner import Fail, Runner
from wkflow_runner.schedules import schedule

DAILY = {"cron": "0 9 * * *", "class": "reports"}


def report(wf, input):
    if input == b"fail":
        raise Fail("no report today")
    wf.wait_for_event("never", timedelta(hours=30))
    return input


def serving(at, db=None, has_reports=True):
    classes = {"schedules": schedule, **({"reports": report} if has_reports else {})}
    return Runner(classes, clock="manual", now=datetime.fromisoformat(f"{at}+00:00"), db=db)


def start(runner, **changes):
    runner.client("schedules").start("s", json.dumps(DAILY | changes))
    runner.advance(0)


def runs(runner):
    return sorted(one.id.removeprefix("s-") for one in runner.instances("reports").instances)


def progress(runner):
    return json.loads(runner.client("schedules").progress("s"))


@pytest.mark.parametrize(
    ("cron", "first_day", "times"),
    [
        ("0 9 * * *", "2031-03-29", ["03-29T08:00", "03-30T07:00"]),
        ("30 2 * * *", "2031-03-29", ["03-29T01:30", "03-30T01:00"]),  # 02:30 is skipped.
        ("30 2 * * *", "2031-10-25", ["10-25T00:30", "10-26T00:30"]),  # 02:30 comes twice.
    ],
)
def test_each_local_time_has_one_run_as_the_clocks_change(cron, first_day, times):
    with serving(f"{first_day}T00:00") as runner:
        start(runner, cron=cron, zone="Europe/Berlin")
        runner.advance(timedelta(hours=47))
        assert runs(runner) == [f"2031-{time}:00Z" for time in times]


def test_an_hourly_schedule_also_runs_in_the_hour_that_repeats():
    with serving("2031-10-25T23:30") as runner:
        start(runner, cron="0 * * * *", zone="Europe/Berlin")
        runner.advance(timedelta(hours=3))
        assert runs(runner) == [f"2031-10-26T0{hour}:00:00Z" for hour in range(3)]


@pytest.mark.parametrize(("input", "given"), [("é", "é".encode()), ({"a": 1.5}, b'{"a":1.5}')])
def test_a_run_gets_the_input_and_outlives_a_cancel(input, given):
    with serving("2031-01-01T00:00") as runner:
        start(runner, zone="Asia/Tokyo", input=input)
        assert progress(runner) == {"next": "2031-01-02T09:00:00+09:00"}
        runner.advance(timedelta(days=1))
        assert progress(runner) == {"next": "2031-01-03T09:00:00+09:00"}
        assert runner.client("schedules").cancel("s").state == "cancelled"
        runner.advance(timedelta(days=3))
        assert runs(runner) == ["2031-01-02T00:00:00Z"]
        assert runner.client("reports").result("s-2031-01-02T00:00:00Z") == given


def test_neither_a_failed_run_nor_an_id_in_use_stops_it():
    with serving("2031-01-01T00:00") as runner:
        runner.client("reports").start("s-2031-01-01T09:00:00Z", "fail")
        start(runner, input="fail")
        runner.advance(timedelta(days=3))
        assert runner.counts()["reports"] == {"failed": 3}
        assert progress(runner) == {"next": "2031-01-04T09:00:00+00:00"}


@pytest.mark.parametrize("minutes_before_the_outage", [0, 9 * 60 + 5])
def test_times_that_were_missed_give_one_run(tmp_path, minutes_before_the_outage):
    with serving("2031-01-01T00:00", tmp_path / "db", has_reports=False) as runner:
        start(runner)
        runner.advance(timedelta(minutes=minutes_before_the_outage))
        assert ("error" in progress(runner)) == bool(minutes_before_the_outage)
    with serving("2031-01-05T12:00", tmp_path / "db") as runner:
        runner.advance(timedelta(hours=22))
        assert runs(runner) == ["2031-01-01T09:00:00Z", "2031-01-06T09:00:00Z"]


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"cron": "0 25 * * *"}, '"0 25 * * *" is no cron expression: Bad hour'),
        ({"cron": "0 0 30 2 *"}, '"0 0 30 2 *" is no cron expression'),
        ({"cron": None}, 'the input needs "cron"'),
        ({"zone": "Europe/Atlantis"}, 'there is no time zone "Europe/Atlantis"'),
        ({"zone": "../x"}, 'there is no time zone "../x"'),
        ({"timezone": "Europe/Berlin"}, 'a schedule has no field "timezone"'),
        ({"class": "Reports"}, "cannot start Reports/"),
        ({"input": float("nan")}, "the number NaN"),
    ],
)
def test_a_bad_plan_fails_at_once_by_name(changes, error):
    with serving("2031-01-01T00:00") as runner:
        start(runner, **changes)
        status = runner.client("schedules").status("s")
        assert status.state == "failed" and error in status.error
