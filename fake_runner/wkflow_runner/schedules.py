"""A workflow that starts others by a cron expression."""

from __future__ import annotations

import json
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from wkflow._core.address import check_address
from wkflow._core.call import CallError
from wkflow_runner._engine.errors import ChildFailed, Fail
from wkflow_runner._engine.run import Run

__all__ = ["schedule"]

_FIELDS = ("cron", "zone", "class", "input")
_DONE_UNTIL = "done_until"
"""The field in which a schedule tells its next round up to when all times have had their run."""
_PAUSE_AFTER_A_FAILED_START = timedelta(minutes=1)


def schedule(wf: Run, input: bytes) -> None:
    """Start a detached instance at each time of a cron expression, until cancelled.

    The input is ``{"cron": "0 9 * * *", "class": "reports"}``, and may have a ``zone`` other than
    UTC, and an ``input`` for each instance.
    """
    plan = _read_plan(input)
    zone = _zone(plan.get("zone"))
    if _DONE_UNTIL not in plan:
        plan[_DONE_UNTIL] = wf.now().isoformat()
    due = _next_time(plan["cron"], zone, datetime.fromisoformat(plan[_DONE_UNTIL]))
    id = f"{wf.id}-{due:%Y-%m-%dT%H:%M:%SZ}"
    try:
        check_address(plan["class"], id)
    except CallError as error:
        raise Fail(f"the schedule cannot start {plan['class']}/{id}: {error}") from None

    progress = {"next": due.astimezone(zone).isoformat()}
    wf.set_progress(progress)
    wf.sleep_until("next", due)
    if (problem := _start(wf, plan, id)) is not None:
        wf.set_progress({**progress, "error": problem})
        wf.sleep("before starting it again", _PAUSE_AFTER_A_FAILED_START)
        wf.restart(plan)
    # That run also stands for any later times that have passed, as in an outage.
    wf.restart({**plan, _DONE_UNTIL: max(due, wf.now()).isoformat()})


def _start(wf: Run, plan: dict[str, Any], id: str) -> str | None:
    """Gives the reason if the instance could not be started."""
    try:
        wf.child(plan["class"], plan.get("input"), id=id, detach=True)
    except ChildFailed:
        pass  # The id is in use, so this time has had its run.
    except Fail as error:
        return str(error)
    return None


def _read_plan(input: bytes) -> dict[str, Any]:
    try:
        plan = json.loads(input, parse_float=_exact_float, parse_constant=_exact_float)
    except (ValueError, RecursionError) as error:
        raise Fail(f"the input is not JSON: {error}") from None
    if not isinstance(plan, dict):
        raise Fail('the input must be an object, such as {"cron": "0 9 * * *", "class": "reports"}')
    for name in sorted(plan.keys() - {*_FIELDS, _DONE_UNTIL}):
        raise Fail(f'a schedule has no field "{name}"; its fields are {", ".join(_FIELDS)}')
    for name in ("cron", "class"):
        if not isinstance(plan.get(name), str):
            raise Fail(f'the input needs "{name}", as text')
    return plan


def _exact_float(digits: str) -> float:
    if not Decimal(digits).is_finite() or Decimal(repr(float(digits))) != Decimal(digits):
        raise Fail(f'the number {digits} would not be passed on whole; give "input" as text')
    return float(digits)


def _zone(name: Any) -> tzinfo:
    try:
        return timezone.utc if name is None else ZoneInfo(name)
    except (LookupError, OSError, TypeError, ValueError):
        raise Fail(f'there is no time zone "{name}"') from None


def _next_time(cron: str, zone: tzinfo, after: datetime) -> datetime:
    """In UTC, where no hour repeats."""
    try:
        for moment in CronSim(cron, after.astimezone(zone)):
            if (due := moment.astimezone(timezone.utc)) > after:
                return due
    except CronSimError as error:
        raise Fail(f'"{cron}" is no cron expression: {error}') from None
    raise Fail(f'the cron expression "{cron}" has no further time')
