"""A schedule, built as its page says."""

import json
from datetime import datetime, timedelta, timezone

import pytest

from wkflow_runner import Component, Runner
from wkflow_runner._build import build_workflow


@pytest.mark.release
def test_a_built_schedule_starts_a_run_each_day_as_the_clocks_change():
    wasm = build_workflow("wkflow_runner.schedules", "schedule")
    classes = {"schedules": Component(wasm), "reports": lambda wf, input: input}
    plan = {"cron": "0 9 * * *", "zone": "Europe/Berlin", "class": "reports", "input": "sales"}
    with Runner(classes, clock="manual", now=datetime(2031, 3, 29, tzinfo=timezone.utc)) as runner:
        schedules = runner.client("schedules")
        schedules.start("s", json.dumps(plan))
        schedules.start("bad", json.dumps(plan | {"zone": "Atlantis"}))
        runner.advance(timedelta(days=2))
        for id in ("s-2031-03-29T08:00:00Z", "s-2031-03-30T07:00:00Z"):
            assert runner.client("reports").result(id) == b"sales"
        assert json.loads(schedules.progress("s")) == {"next": "2031-03-31T09:00:00+02:00"}
        assert schedules.status("bad").error == 'there is no time zone "Atlantis"'

        schedules.cancel("s")
        runner.advance(timedelta(days=2))
        assert runner.counts()["reports"] == {"completed": 2}
