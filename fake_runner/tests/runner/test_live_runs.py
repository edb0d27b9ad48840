"""A run whose record is long stays alive between wake-ups."""

import threading

import pytest

from fake_runner.tests.flows import echo
from wkflow_runner import current
from wkflow_runner._runner.live_runs import LiveRuns


class Loop:
    def __init__(self, rounds=150):
        self.rounds = rounds
        self.calls = 0
        self.effects = []

    def __call__(self, wf, _):
        self.calls += 1
        wf.step("lock", int, undo=lambda _: self.effects.append("undo"))
        try:
            for _ in range(self.rounds):
                wf.sleep("nap", 1)
            return wf.wait_for_event("go")
        finally:
            wf.step("unlock", lambda: self.effects.append("unlock"))


def live_threads():
    return sum(thread.name == "wkflow-live-run" for thread in threading.enumerate())


@pytest.mark.parametrize("how", ["event", "cancel"])
def test_a_long_record_is_not_replayed_and_ends_as_a_short_one_does(running, how):
    loop = Loop()
    runner, client = running(loop)
    runner.advance(150)
    assert (loop.calls, loop.effects, live_threads()) == (LiveRuns.least_positions, [], 1)
    client.send_event("a", "go", "done") if how == "event" else client.cancel("a")
    expected = (b"done", ["unlock"]) if how == "event" else (None, ["unlock", "undo"])
    assert (client.status("a").output, loop.effects) == expected


def test_outcomes_that_came_together_are_taken_in_later_wake_ups(running):
    def workflow(wf, _):
        children = [wf.child("echo", n) for n in range(LiveRuns.least_positions)]
        wf.sleep("until all have ended", 1)
        return sum(wf.sleep("nap", 1) or c.result(returns=int) for c in wf.as_completed(children))

    runner, _ = running(workflow, others={"echo": echo})
    assert runner.run_until_blocked("w", "a").output == b"4950"


def test_strict_mode_goes_on_replaying(running):
    runner, _ = running(Loop(110), strict=True)
    runner.advance(110)
    assert live_threads() == 0


@pytest.mark.parametrize(("limit", "value"), [("most_runs", 2), ("most_bytes", 100_000)])
def test_the_runs_that_are_kept_are_bounded_and_end_with_the_runner(
    running, monkeypatch, limit, value
):
    monkeypatch.setattr(LiveRuns, limit, value)
    loop = Loop()
    runner, client = running(loop)
    for id in "bcd":
        client.start(id)
    runner.advance(150)
    assert (live_threads(), loop.effects) == (2, [])
    client.send_event("a", "go", "done")
    assert (client.result("a"), loop.effects) == (b"done", ["unlock"])
    runner.close()
    assert (live_threads(), loop.effects) == (0, ["unlock"])


def test_a_step_of_a_run_that_was_kept_is_still_the_instance_itself(running):
    def workflow(wf, _):
        for _ in range(110):
            wf.sleep("nap", 1)
        wf.step("ask", lambda: current.client("w").status("a"))

    runner, _ = running(workflow, max_attempts=1)
    assert "would re-enter" in runner.run_until_blocked("w", "a").error
