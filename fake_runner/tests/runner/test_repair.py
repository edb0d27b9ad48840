"""`Runner.resume` and `Runner.delete`, and a record read through the admin routes."""

import pytest

from fake_runner.tests.flows import Flaky, one_step, waits
from wkflow._core.address import Address
from wkflow_runner import Fail, Runner, UnknownInstance, current


def test_a_held_instance_is_tried_at_once(running):
    bug = Flaky(failures=1)
    runner, client = running(lambda wf, input: bug())
    assert client.status("a").is_held
    runner.resume("w", "a")
    assert client.status("a").output == b"ok"


def test_a_failed_step_gets_new_attempts_under_its_key(running):
    keys, first, bank = [], Flaky(), Flaky(failures=3)

    def workflow(wf, input):
        wf.step("first", first)
        return wf.step("charge", lambda: keys.append(current.key()) or bank())

    runner, _ = running(workflow, max_attempts=2)
    assert runner.run_until_blocked("w", "a").state == "failed"
    runner.resume("w", "a")
    assert runner.run_until_blocked("w", "a").output == b"ok"
    assert (first.calls, keys) == (1, keys[:1] * 4)
    assert runner.history("w", "a").cause is None


def undoes(wf, input):
    wf.step("reserve", Flaky(), undo=print)
    wf.step("charge", Flaky(failures=1))


def cancels_a_child(wf, input):
    wf.child("waits")
    wf.step("charge", Flaky(failures=1))


def has_a_failed_child(wf, input):
    wf.step("check", Flaky())
    wf.child("refuses").result()


def refuses(wf, input):
    wf.step("check", Flaky())
    raise Fail("no")


@pytest.mark.parametrize(
    ("workflow", "reason", "at"),
    [
        (undoes, 'has undone step "reserve"', 0),
        (cancels_a_child, "has cancelled its children", 0),
        (refuses, "did not fail because a step ran out of attempts", 1),
        (has_a_failed_child, "did not fail because a step ran out of attempts", 1),
    ],
)
def test_a_failure_that_had_effects_is_refused_with_the_fork_to_use(running, workflow, reason, at):
    runner, _ = running(workflow, others={"waits": waits, "refuses": refuses}, max_attempts=1)
    before = runner.history("w", "a")
    with pytest.raises(RuntimeError) as refusal:
        runner.resume("w", "a")
    assert str(refusal.value) == (
        f"w/a cannot be resumed: it {reason}. "
        f"To go on from there: wkflow-runner fork w a a-fork --at {at}"
    )
    assert runner.history("w", "a") == before
    runner.fork("w", "a", "a-fork", at=at, rerun=True)


def test_a_child_whose_parent_was_told_is_not_resumed(running):
    others = {"kid": one_step(Flaky(failures=1))}
    runner, _ = running(
        lambda wf, input: wf.child("kid", id="k").result(), others=others, max_attempts=1
    )
    with pytest.raises(RuntimeError, match="has told its parent"):
        runner.resume("kid", "k")


def test_only_what_has_stopped_is_repaired(running):
    runner, client = running(waits)
    with pytest.raises(RuntimeError, match="is waiting, and only a held or a failed"):
        runner.resume("w", "a")
    with pytest.raises(RuntimeError, match="is waiting: cancel it first"):
        runner.delete("w", "a")
    for repair in (runner.resume, runner.delete):
        with pytest.raises(UnknownInstance):
            repair("w", "b")

    client.cancel("a")
    with pytest.raises(RuntimeError, match="is cancelled by now"):
        runner.core.admin.delete(Address("w", "a"), "failed")
    runner.delete("w", "a")
    client.start("a", "again")
    assert runner.history("w", "a").input == b"again"


def test_deleting_a_held_instance_tells_its_parent_and_cancels_its_children(running):
    def middle(wf, input):
        wf.child("waits", id="leaf")
        raise KeyError("bug")

    others = {"middle": middle, "waits": waits}
    runner, client = running(lambda wf, input: wf.child("middle", id="m").result(), others=others)
    runner.delete("middle", "m")
    assert "deleted by an operator" in client.status("a").error
    assert runner.client("waits").status("leaf").state == "cancelled"
    assert "middle" not in runner.counts()


def test_a_held_instance_is_not_deleted_under_its_run(serving, gate):
    bug = Flaky(failures=1)
    runner, client = serving(
        lambda wf, input: bug() and wf.step("slow", gate), clock="real", backoff_base_ms=1
    )
    client.start("a")
    gate.await_entry()
    with pytest.raises(RuntimeError, match="being tried at this moment"):
        runner.delete("w", "a")
    runner.resume("w", "a")
    gate.open()
    assert client.wait("a").output == b"passed"


def test_a_class_is_repaired_without_its_code(tmp_path):
    bank = Flaky(failures=5)
    with Runner({"w": one_step(bank)}, db=tmp_path / "db", clock="manual") as runner:
        runner.client("w").start("a")
        runner.run_until_blocked("w", "a")
    with Runner({}, db=tmp_path / "db", clock="manual") as runner:
        runner.resume("w", "a")
    with Runner({"w": one_step(bank)}, db=tmp_path / "db", clock="manual") as runner:
        assert runner.client("w").status("a").output == b"ok"


def test_a_record_crosses_whole_in_pages(running):
    def workflow(wf, input):
        wf.set_progress("half")
        wf.step("large", lambda: "é" * 2**20)
        for _ in range(120):
            wf.wait_for_event("go")
            wf.try_step("flaky", Flaky(failures=1))
        raise KeyError("bug")

    runner, client = running(workflow, input=bytes(3 * 2**20), max_attempts=1)
    for number in range(130):
        client.send_event("a", "go", str(number))
    assert runner.core.admin.history(Address("w", "a")) == runner.history("w", "a")
