"""A fault in the code holds the instance, with its record whole, until the code is mended."""

import dataclasses

import pytest

from fake_runner.tests.flows import T0, Flaky, script
from wkflow import WaitTimeout
from wkflow_runner import Fail, Retry, Runner, Workflow, check_replay, current

HOUR, YEAR = 3_600_000, 365 * 86_400_000


class Deployed:
    """A workflow whose code can be replaced."""

    def __init__(self, code):
        self.code = code

    def __call__(self, wf, input):
        return self.code(wf)


@dataclasses.dataclass
class Receipt:
    id: int


class Saga:
    def __init__(self):
        self.undone = []

    def start(self, wf):
        wf.step("reserve", lambda: "seat", undo=self.undone.append)

    def good(self, wf):
        self.start(wf)
        wf.step("charge", lambda: "money", undo=self.undone.append)
        return wf.wait_for_event("go")


def fail():
    raise Fail("no")


def swallowing(call):
    try:
        call()
    except Exception:
        return "swallowed"


BAD_DEPLOYS = {
    "another step": (lambda wf: wf.step("new", pytest.fail), 'now step "new"'),
    "returns early": (lambda wf: "early", 'position 1, which was step "charge": it returns'),
    "fails early": (lambda wf: fail(), "it fails with: no"),
    "restarts early": (lambda wf: wf.restart(), "it restarts"),
    "raises": (lambda wf: 1 / 0, "the workflow raised ZeroDivisionError: division by zero"),
    "another type": (
        lambda wf: swallowing(lambda: wf.step("charge", pytest.fail, returns=Receipt)),
        'the recorded result of "charge"',
    ),
}


@pytest.mark.parametrize("then", ["event", "cancel"])
@pytest.mark.parametrize("bad", BAD_DEPLOYS)
def test_a_bad_deploy_holds_the_instance_and_a_rollback_ends_it_as_if_nothing_had_happened(
    running, caplog, bad, then
):
    saga, (rest, reason) = Saga(), BAD_DEPLOYS[bad]
    deployed = Deployed(saga.good)
    runner, client = running(deployed, retention_ms=HOUR)
    client.status("a")
    deployed.code = lambda wf: saga.start(wf) or rest(wf)
    client.send_event("a", "go", "yes") if then == "event" else client.cancel("a")
    runner.advance(2 * HOUR)
    status = runner.run_until_blocked("w", "a")
    assert (status.is_held, status.positions, saga.undone) == (True, 3, [])
    assert status.state == ("waiting" if then == "event" else "cancelled")
    assert reason in status.error
    assert reason in caplog.text
    assert [one.id for one in runner.instances(state="held").instances] == ["a"]

    deployed.code = saga.good
    runner.advance(HOUR)
    status = client.status("a")
    expected = (b"yes", []) if then == "event" else (None, ["money", "seat"])
    assert (status.error, status.output, saga.undone) == (None, *expected)


def test_a_test_sees_a_hold_at_once_and_a_year_of_it_is_little_work(running):
    bug = Flaky(10**9)
    runner, client = running(lambda wf, _: bug())
    assert runner.run_until_blocked("w", "a").wake_at == T0 + 1_000
    with pytest.raises(WaitTimeout, match="w/a is held: the workflow raised OSError: boom 1"):
        client.result("a")
    runner.advance(YEAR)
    assert client.status("a").is_held
    assert bug.calls < 500
    assert len(runner.history("w", "a").crash_log) < 30


def test_a_parent_is_not_told_of_a_held_child_but_its_test_is(running):
    others = {"child": lambda wf, _: 1 / 0}
    runner, client = running(lambda wf, _: wf.child("child", id="c").result(), others=others)
    assert runner.run_until_blocked("w", "a").state == "waiting"
    with pytest.raises(WaitTimeout, match=r"child/c, which is held: .*ZeroDivisionError"):
        client.result("a")


def test_a_cancel_is_the_way_out_of_a_bug_past_the_end_of_the_record(running):
    saga = Saga()
    _, client = running(lambda wf, _: saga.start(wf) or 1 / 0)
    assert client.status("a").is_held
    client.cancel("a")
    assert (client.status("a").error, saga.undone) == (None, ["seat"])


@pytest.mark.parametrize(
    "use",
    [
        lambda wf, value: value,
        lambda wf, value: swallowing(lambda: wf.set_progress(value)),
        lambda wf, value: swallowing(lambda: wf.child("w", value)),
        lambda wf, value: swallowing(lambda: wf.restart(value)),
    ],
)
def test_a_value_that_cannot_be_recorded_holds(running, use):
    status = running(lambda wf, _: use(wf, object()))[1].status("a")
    assert status.is_held
    assert "cannot be recorded" in status.error


@pytest.mark.parametrize("call", ["step", "try_step", "map"])
def test_a_step_whose_result_cannot_be_recorded_runs_again_only_once_it_has_changed(running, call):
    keys = []

    def charge(*_):
        keys.append(current.key())
        return Receipt(7)

    def pay(wf, **options):
        items = [[1]] if call == "map" else []
        getattr(wf, call)("charge", charge, *items, **options)

    deployed = Deployed(pay)
    runner, client = running(deployed)
    client.send_event("a", "poke")
    runner.advance(24 * HOUR)
    assert 'held: step "charge" has run, but its result cannot be' in client.status("a").error
    assert len(keys) == 1
    deployed.code = lambda wf: pay(wf, returns=Receipt)
    runner.advance(24 * HOUR)
    assert (client.status("a").state, keys) == ("completed", keys[:1] * 2)


@pytest.mark.parametrize("how", ["failure", "cancel"])
@pytest.mark.parametrize("error", [OSError("bank down"), Fail("bank down")])
def test_an_undo_takes_its_steps_policy_and_is_never_given_up(running, how, error):
    saga, refunds = Saga(), []

    def pay(wf, _):
        saga.start(wf)
        wf.step("charge", lambda: 5, undo=refunds.append, retry=Retry(attempts=2, base=7))
        wf.wait_for_event("go")
        fail()

    runner, client = running(pay)
    runner.mocks.fail_step("w", "undo:charge", error, times=40)
    client.send_event("a", "go") if how == "failure" else client.cancel("a")
    status = runner.run_until_blocked("w", "a")
    assert status.error.startswith('held: undo of "charge" failed after')
    assert (runner.now() - T0, saga.undone) == (0 if isinstance(error, Fail) else 7, [])
    runner.advance(24 * HOUR)
    status = client.status("a")
    assert (status.error, refunds, saga.undone) == (
        "no" if how == "failure" else None,
        [5],
        ["seat"],
    )
    assert check_replay(pay, runner.history("w", "a")).safe


def test_a_restart_that_would_forget_undos_is_held_until_they_are_kept(running):
    saga = Saga()

    def month(wf, keeps):
        saga.start(wf)
        if keeps:
            wf.keep()
        wf.restart()

    deployed = Deployed(lambda wf: month(wf, False))
    runner, client = running(deployed)
    assert 'forget the undo of "reserve": call wf.keep()' in client.status("a").error
    first = runner.history("w", "a").run_id
    deployed.code = lambda wf: month(wf, True) if wf.step_key().startswith(first) else "again"
    runner.advance(1_000)
    assert (client.result("a"), saga.undone) == (b"again", [])


def test_keep_spares_past_months(running):
    refunds = []

    def subscription(wf, _):
        for month in range(12):
            wf.step("charge", lambda month=month: month, undo=refunds.append)
            wf.sleep("month", HOUR)
            wf.keep()

    runner, client = running(subscription)
    runner.advance(3 * HOUR)
    client.cancel("a")
    assert (client.status("a").error, refunds) == (None, [3])


def test_the_cause_of_a_failure_is_there_while_it_undoes_and_after_a_cancel(running):
    runner, client = running(lambda wf, _: Saga().start(wf) or fail())
    runner.mocks.fail_step("w", "undo:reserve")
    runner.client("w").start("b")
    cause = runner.history("w", "b").cause
    assert (cause.at, cause.error, cause.place.split()[-1]) == (T0, "no", "fail")
    client.cancel("b")
    runner.advance(HOUR)
    history = runner.history("w", "b")
    assert (history.cause, history.error, history.positions[-1].state) == (cause, "no", "done")


def test_a_new_runner_tries_its_held_instances_at_once(tmp_path):
    with Runner({"w": lambda wf, _: 1 / 0}, db=tmp_path / "db", clock="manual") as runner:
        runner.client("w").start("a")
        runner.advance(YEAR)
    with Runner({"w": script()}, db=tmp_path / "db", clock="manual") as runner:
        assert runner.client("w").result("a") == b"done"


def test_a_held_instance_ends_once_holds_are_turned_off(tmp_path):
    for hold in (True, False):
        classes = {"w": Workflow(lambda wf, _: 1 / 0, hold=hold)}
        with Runner(classes, db=tmp_path / "db", clock="manual") as runner:
            runner.client("w").start("a")
            assert runner.run_until_blocked("w", "a").state == ("waiting" if hold else "failed")


def test_an_undo_that_a_deploy_took_away_is_named(running):
    deployed = Deployed(lambda wf: Saga().start(wf) or wf.wait_for_event("go"))
    _, client = running(deployed)
    client.cancel("a")
    deployed.code = lambda wf: wf.step("reserve", str) and wf.wait_for_event("go")
    assert client.status("a").error == 'step "reserve" has lost its undo, and was not undone'


@pytest.mark.parametrize("how", ["failure", "cancel"])
def test_once_undos_have_begun_no_handler_or_clean_up_runs(running, how):
    """Such are the records of a release that skipped both."""
    saga = Saga()

    def skipping(wf):
        saga.start(wf)
        wf.wait_for_event("go")
        wf.step("charge", fail)

    def handling(wf):
        try:
            skipping(wf)
        except Exception:
            wf.step("instead", pytest.fail)
        finally:
            wf.step("unlock", pytest.fail)

    deployed = Deployed(skipping)
    runner, client = running(deployed)
    runner.mocks.fail_step("w", "undo:reserve")
    client.send_event("a", "go") if how == "failure" else client.cancel("a")
    runner.advance(0)
    deployed.code = handling
    status = runner.run_until_blocked("w", "a")
    assert (status.error, saga.undone) == ("no" if how == "failure" else None, ["seat"])
