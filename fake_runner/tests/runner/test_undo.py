"""Undos run in reverse when an instance fails or is cancelled."""

import asyncio

import pytest

from fake_runner.tests.flows import T0, Flaky
from wkflow import WorkflowError
from wkflow_runner import Fail, ForkRefused, History, Runner, check_replay, current


class Saga:
    def __init__(self, ending):
        self.ending = ending
        self.undone = []

    def undo(self, result):
        self.undone.append(result)
        return object()  # What an undo returns is not recorded.

    def __call__(self, wf, input):
        wf.step("reserve", lambda: "seat", undo=self.undo)
        wf.step("note", lambda: "no undo")
        wf.try_step("charge", lambda: "money", undo=self.undo)
        return self.ending(wf)


def fail(wf=None):
    raise Fail("no")


def wait(wf):
    return wf.wait_for_event("go")


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        (fail, "no"),
        (lambda wf: wf.step("last", fail, undo=pytest.fail), "no"),
        (lambda wf: wf.step("last", Flaky(9)), 'step "last" failed after 1 attempt: boom 1'),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_a_failure_undoes_the_finished_steps_last_first(running, ending, error, strict):
    saga = Saga(ending)
    runner, client = running(saga, max_attempts=1, strict=strict)
    assert (client.status("a").error, saga.undone) == (error, ["money", "seat"])
    history = runner.history("w", "a")
    assert [(p.name, p.undoes) for p in history.positions[-2:]] == [("charge", 2), ("reserve", 0)]
    assert check_replay(saga, History.from_json(history.to_json())).safe
    assert saga.undone == ["money", "seat"]


def test_it_fails_only_when_its_undos_have_ended_and_each_has_retries_and_a_key(running):
    keys = []

    async def flaky_undo(result):
        keys.append(current.key())
        if len(keys) < 3:
            raise OSError("down")

    runner, client = running(lambda wf, _: wf.step("s", int, undo=flaky_undo) or fail())
    assert (client.status("a").state, client.status("a").wake_at) == ("waiting", T0 + 1_000)
    assert runner.history("w", "a").instance.undoing
    assert runner.run_until_blocked("w", "a").error == "no"
    assert keys == [f"{runner.history('w', 'a').run_id}-1"] * 3


def test_a_cancel_is_answered_at_once_and_retention_begins_after_the_undos(running):
    saga = Saga(wait)
    runner, client = running(saga, retention_ms=10)
    runner.mocks.fail_step("w", "undo:charge", times=2)
    assert (client.cancel("a").state, saga.undone) == ("cancelled", [])
    runner.advance(2_999)
    status = client.status("a")
    assert (status.state, status.wake_at, status.waiting_for, saga.undone) == (
        "cancelled",
        None,
        [],
        [],
    )
    with pytest.raises(WorkflowError, match="has finished"):
        client.send_event("a", "go")
    assert runner.advance_to_next() == T0 + 3_000
    assert saga.undone == ["money", "seat"]
    runner.advance(9)
    assert check_replay(saga, History.from_json(runner.history("w", "a").to_json())).safe
    runner.advance(1)
    assert runner.counts() == {}


@pytest.mark.parametrize("cuts", [1, 3])
@pytest.mark.parametrize("strict", [False, True])
def test_a_cancel_repeats_an_interrupted_step_so_that_it_can_be_undone(running, cuts, strict):
    keys, undone = [], []

    def pay(wf, _):
        wait(wf)
        wf.step_keyed("charge", lambda key: keys.append(key) or "money", undo=undone.append)
        wf.step("ship", pytest.fail)

    runner, client = running(pay, strict=strict)
    runner.mocks.cut_step("w", "charge", times=cuts)
    client.send_event("a", "go")
    assert (client.cancel("a").state, len(keys)) == ("cancelled", 1)
    runner.advance(60_000)
    assert (keys, undone) == (keys[:1] * (cuts + 1), ["money"])
    assert client.status("a").state == "cancelled"
    assert not runner.history("w", "a").instance.undoing


@pytest.mark.parametrize(("undo", "shown"), [(print, "next try at"), (None, "abandoned")])
def test_the_history_says_whether_an_interrupted_step_will_be_repeated(running, undo, shown):
    def pay(wf, _):
        wf.step("reserve", str, undo=lambda _: 1 / 0)
        wait(wf)
        wf.step("charge", str, undo=undo)

    runner, client = running(pay)
    runner.mocks.cut_step("w", "charge")
    client.send_event("a", "go")
    client.cancel("a")
    assert f'step "charge": {shown}' in runner.history("w", "a").describe()


def test_the_history_shows_the_other_items_of_a_failed_map_as_abandoned(running):
    def reserve(line):
        if line == 2:
            raise Fail("no")
        return 1 / line

    def order(wf, _):
        wf.map("reserve", reserve, [1, 0, 2], concurrency=1, undo=lambda _: 1 / 0)

    history = running(order)[0].history("w", "a")
    assert history.instance.undoing
    assert 'item 1 of "reserve": abandoned' in history.describe()


@pytest.mark.parametrize(
    ("undo", "attempts", "fails_from", "calls"),
    [(None, 5, 9, 1), (pytest.fail, 1, 9, 1), (pytest.fail, 5, 2, 5)],
    ids=["no undo", "no attempt left", "the repeats raise"],
)
def test_an_interrupted_step_that_gives_nothing_to_undo_is_left(
    running, undo, attempts, fails_from, calls
):
    def late():
        made.append(current.attempt())
        return 1 / (current.attempt() < fails_from)

    made, saga = [], Saga(lambda wf: (wait(wf), wf.step("late", late, undo=undo)))
    runner, client = running(saga, max_attempts=attempts)
    runner.mocks.cut_step("w", "late")
    client.send_event("a", "go")
    client.cancel("a")
    runner.advance(60_000)
    assert (len(made), saga.undone) == (calls, ["money", "seat"])
    error = client.status("a").error
    assert error.endswith("may have had its effect, and was not undone") if undo else not error


@pytest.mark.parametrize("how", ["cancelled", "failed"])
def test_an_interrupted_item_is_repeated_and_undone(running, how):
    made, undone = [], []

    def reserve(line):
        made.append(line)
        if line == 0 and made.count(0) == 2:
            raise Fail("no")
        return 1 / line

    def order(wf, _):
        wait(wf)
        wf.map("reserve", reserve, [0, 1], concurrency=1, undo=undone.append)

    runner, client = running(order)
    runner.mocks.cut_step("w", "reserve[1]")
    client.send_event("a", "go")
    if how == "cancelled":
        client.cancel("a")
    runner.advance(60_000)
    assert (client.status("a").state, made.count(1), undone) == (how, 2, [1.0])


def test_a_repeated_item_that_fails_too_passes_the_replay_check(running):
    refused = asyncio.Event()

    async def reserve(line):
        if line == 1 or current.attempt() > 1:
            refused.set()
            raise Fail(f"no {line}")
        await refused.wait()

    def order(wf, _):
        wait(wf)
        wf.map("reserve", reserve, [0, 1], undo=pytest.fail)

    runner, client = running(order)
    runner.mocks.cut_step("w", "reserve[0]")
    client.send_event("a", "go")
    runner.advance(60_000)
    history = runner.history("w", "a")
    assert [p.error for p in history.positions[2:]] == ["no 0", "no 1"]
    assert history.error.startswith('no 0; item 0 of map "reserve" may have had its effect')
    assert check_replay(order, history).safe


@pytest.mark.parametrize("how", ["failure", "cancel"])
def test_a_step_that_gave_no_result_is_named_as_not_undone(running, how):
    charge = Flaky(9)
    saga = Saga(lambda wf: wf.step("last", charge, undo=pytest.fail))
    runner, client = running(saga)
    if how == "cancel":
        client.cancel("a")
    runner.advance(60_000)
    assert (charge.calls, saga.undone) == (1 if how == "cancel" else 5, ["money", "seat"])
    assert client.status("a").error.endswith('"last" may have had its effect, and was not undone')


@pytest.mark.parametrize("how", ["failure", "cancel"])
def test_with_no_holds_an_undo_out_of_attempts_is_shown_and_stops_no_other(running, caplog, how):
    saga = Saga(lambda wf: wait(wf) or fail())
    runner, client = running(saga, max_attempts=2, hold=False)
    runner.mocks.fail_step("w", "undo:charge", "bank down", times=None)
    client.send_event("a", "go") if how == "failure" else client.cancel("a")
    status = runner.run_until_blocked("w", "a")
    problem = 'undo of "charge" failed after 2 attempts: bank down'
    assert status.error == (f"no; {problem}" if how == "failure" else problem)
    assert saga.undone == ["seat"]
    assert 'attempt 2 of the undo of "charge" failed: bank down; no more' in caplog.text
    assert 'undo of "charge" at position 2: failed' in runner.history("w", "a").describe()
    assert check_replay(saga, runner.history("w", "a")).safe


def test_a_failed_undo_of_a_map_names_its_item(running):
    def order(wf, _):
        wf.map("reserve", int, [1, 0, 2], undo=lambda line: 1 / line)
        fail()

    assert running(order, max_attempts=1)[1].status("a").error == (
        'held: undo of item 1 of map "reserve" failed after 1 attempt: division by zero'
    )


def test_an_interrupted_undo_is_repeated_and_a_finished_one_is_not(running):
    saga = Saga(lambda wf: wait(wf) or fail())
    runner, client = running(saga)
    runner.mocks.cut_step("w", "undo:reserve")
    client.send_event("a", "go")
    assert runner.run_until_blocked("w", "a").error == "no"
    assert saga.undone == ["money", "seat", "seat"]


def test_a_fork_that_would_copy_an_undone_step_is_refused(running):
    runner, _ = running(Saga(fail))
    with pytest.raises(
        ForkRefused, match=r'step "reserve" of w/a was undone.* fork at 0 or before'
    ):
        runner.fork("w", "a", "b", at=1, rerun=True)
    assert runner.fork("w", "a", "b", at=0, rerun=True).positions == 0


def test_undos_go_on_after_a_restart_of_the_runner(tmp_path):
    saga = Saga(wait)
    with Runner({"w": saga}, db=tmp_path / "db", clock="manual") as runner:
        runner.client("w").start("a")
        runner.client("w").cancel("a")
    assert saga.undone == []
    with Runner({"w": saga}, db=tmp_path / "db", clock="manual") as runner:
        runner.advance(0)
    assert saga.undone == ["money", "seat"]
