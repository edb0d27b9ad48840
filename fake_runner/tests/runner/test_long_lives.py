"""Recorded time and chance, logs, patches, restarts, and where clocks start and move."""

import asyncio
import logging
from datetime import datetime, timedelta, timezone

import freezegun
import pytest
from opentelemetry.sdk.trace import TracerProvider

from fake_runner.tests.flows import T0, script, waits
from wkflow import Client, Status, WaitTimeout
from wkflow_runner import Fail, Runner, check_replay


def test_time_and_chance_pass_strict_mode_and_are_the_same_on_replay_and_in_a_fork(running):
    seen = []

    def workflow(wf, input):
        seen.append((wf.now(), wf.random().random(), wf.uuid(), wf.uuid()))
        wf.sleep("nap", 5)
        raise Fail(f"{wf.now():%S.%f}")

    runner, _ = running(workflow, strict=True)
    assert runner.run_until_blocked("w", "a").error == "00.005000"
    runner.fork("w", "a", "b", at=4)
    assert runner.run_until_blocked("w", "b").error == "00.010000"
    [(now, _, one, other)] = set(seen)
    assert (now, one.version) == (datetime(2026, 1, 1, tzinfo=timezone.utc), 4)
    assert one != other
    assert runner.violations == []


@pytest.mark.parametrize("strict", [False, True])
def test_the_log_is_silent_on_replay(running, caplog, strict):
    def workflow(wf, input):
        for place in "abc":
            wf.log.info(place)
            wf.step("s", int)
            wf.log.info(place.upper())
            wf.sleep("nap", 1)
        wf.log.info("end")

    with caplog.at_level(logging.INFO, "workflow"):
        running(workflow, strict=strict)[0].run_until_blocked("w", "a")
    assert [r.message for r in caplog.records if r.name == "workflow"] == [*"aAbBcC", "end"]


def test_a_patch_adds_a_step_under_running_instances(running):
    def old(wf, input):
        wf.wait_for_event("one")
        wf.wait_for_event("two")

    def new(wf, input):
        wf.wait_for_event("one")
        checked = wf.step("check", lambda: "checked") if wf.patched("add-check") else "unchecked"
        wf.wait_for_event("two")
        return checked

    code = [old]
    runner, client = running(lambda wf, input: code[-1](wf, input))
    client.start("past")
    client.send_event("past", "one")
    assert all(check_replay(new, runner.history("w", id)).safe for id in ("a", "past"))
    code.append(new)
    client.send_event("a", "one")
    for id in ("a", "past"):
        client.send_event(id, "two")
    assert [client.result(id) for id in ("a", "past")] == [b"checked", b"unchecked"]
    assert not check_replay(old, runner.history("w", "a")).safe


@pytest.mark.parametrize("strict", [False, True])
def test_a_restart_takes_a_new_run_id_and_keeps_untaken_events(running, strict):
    keys = []

    def workflow(wf, taken):
        wf.step_keyed("note", keys.append)
        taken += wf.wait_for_event("go")
        wf.sleep("nap", 1)
        return taken if len(taken) == 3 else wf.restart(taken)

    runner, client = running(workflow, strict=strict)
    for payload in "xyz":
        client.send_event("a", "go", payload)
    runner.advance(1)
    assert client.status("a") == Status("waiting", T0 + 2, positions=3)
    history = runner.history("w", "a")
    assert (history.input, history.instance.restarts, history.instance.created_at) == (b"x", 1, T0)
    assert [(e.payload, e.taken_by) for e in history.events] == [(b"y", 1), (b"z", None)]
    assert runner.run_until_blocked("w", "a").output == b"xyz"
    assert len(set(keys)) == 3


def test_a_parent_gets_the_outcome_of_a_child_that_restarted(running):
    others = {"kid": lambda wf, input: input or wf.restart("again")}
    assert running(lambda wf, _: wf.child("kid").result(), others=others)[1].result("a") == b"again"


def test_a_manual_clock_starts_where_it_is_told_but_never_before_its_database(tmp_path):
    new_year = datetime(2030, 1, 1, tzinfo=timezone.utc)
    with Runner({}, clock="manual", now=new_year, db=tmp_path / "db") as runner:
        assert runner.advance(5) == new_year.timestamp() * 1000 + 5
    with Runner({}, clock="manual", now=new_year, db=tmp_path / "db") as runner:
        assert runner.now() == new_year.timestamp() * 1000 + 5
    with pytest.raises(ValueError, match="only a manual clock"):
        Runner({}, now=new_year)


@pytest.mark.parametrize("over", ["process", "async", "http"])
def test_the_automatic_clock_skips_sleeps_and_backoffs_but_no_wait_for_an_event(serving, over):
    runner, client = serving(script("sleep:a", "step:b", "event:go", "sleep:c"), clock="auto")
    runner.mocks.fail_step("w", "b")
    if over == "http":
        client = Client("w", url=runner.serve().url)
    status = (
        client.status
        if over != "async"
        else lambda id: asyncio.run(runner.async_client("w").status(id))
    )
    client.start("a")
    assert runner.now() == T0
    assert [status("a").waiting_for for _ in range(3)] == [["go"]] * 3
    assert runner.now() == T0 + 2_000
    client.send_event("a", "go")
    assert status("a").output == b"done"
    client.close()


def test_a_wait_on_the_automatic_clock_says_what_it_cannot_skip(started):
    _, client = started(waits, clock="auto")
    with pytest.raises(WaitTimeout, match="skips no wait for an event: send the event"):
        client.result("a")


def test_the_automatic_clock_keeps_up_with_a_wait_through_thousands_of_sleeps(started):
    def workflow(wf, input):
        wf.sleep("nap", 1)
        return "end" if len(input) == 2_500 else wf.restart(input + b"x")

    _, client = started(workflow, clock="auto")
    assert client.result("a") == b"end"


def test_the_log_says_once_that_a_polled_instance_needs_the_clock_moved(serving, caplog):
    _, client = serving(lambda wf, input: wf.sleep("nap", 1) if input else waits(wf, input))
    client.start("waits")
    client.start("sleeps", "x")
    for id in ["waits", "sleeps"] * 10:
        client.status(id)
    [line] = caplog.messages
    assert line.startswith("w/sleeps is being polled, but goes on only when the manual clock")


@pytest.mark.parametrize(
    "read", ["time.time()", "time.monotonic()", "datetime.datetime.now()", "datetime.date.today()"]
)
def test_strict_mode_sees_a_frozen_clock_being_read(started, read):
    names = {"__name__": "flow"}
    exec(f"import datetime, time\ndef workflow(wf, input): {read}", names)
    with freezegun.freeze_time("2030-01-01"):
        _, client = started(names["workflow"], strict=True)
        assert "it reads the time outside a step, at <string>:2" in client.status("a").error


def test_strict_mode_lets_tracing_and_logging_be_also_on_a_frozen_clock(started):
    tracer = TracerProvider().get_tracer("shop")

    def workflow(wf, input):
        with tracer.start_as_current_span("order"):
            logging.getLogger("shop").warning("at %s", wf.now() + timedelta(1))
            return wf.step("s", lambda: "ok")

    _, client = started(workflow, strict=True)
    assert client.result("a") == b"ok"
    with freezegun.freeze_time("2030-01-01"):
        client.start("b")
        assert client.result("b") == b"ok"
