"""Children, join sets and waiting for the first of several things."""

import threading

import pytest

from fake_runner.tests.flows import T0, Flaky, echo, waits
from fake_runner.tests.runner.test_typed_data import Line
from wkflow import Status, WorkflowError
from wkflow_runner import ChildFailed, Fail, History, Runner, Workflow, check_replay, current


def naps(wf, input):
    wf.sleep("nap", int(input))
    return input


def fails(wf, input):
    raise Fail("no stock")


def forever(wf, input):
    return wf.wait_for_event("go")


OTHERS = {"naps": naps, "fails": fails, "forever": forever, "echo": echo}


def states(runner, class_name):
    return [instance.state for instance in runner.instances(class_name).instances]


def test_the_oldest_arrival_wins_and_the_others_stay(running):
    def workflow(wf, input):
        wf.sleep("nap", 1)
        arrivals = [wf.wait_any(["a", "b"], 50) for _ in range(4)]
        return repr([one and (one.name, one.payload, one.child) for one in arrivals])

    runner, client = running(workflow, strict=True)
    for name, payload in (("b", "1"), ("c", ""), ("a", "2"), ("b", "")):
        client.send_event("a", name, payload)
    runner.advance(1)
    assert client.status("a") == Status("waiting", T0 + 51, ["a", "b"], positions=5)
    assert 'first of "a" or "b": got "b"' in runner.history("w", "a").describe()
    runner.mocks.time_out("w", "b")
    expected = [("b", b"1", None), ("a", b"2", None), ("b", b"", None), None]
    assert client.result("a").decode() == repr(expected)


@pytest.mark.parametrize("strict", [False, True])
def test_a_child_takes_typed_input_and_wakes_its_parent_at_once(running, strict):
    def workflow(wf, input):
        child = wf.child("echo", Line("x"), id="kid")
        assert child.result() == child.result() == b'{"sku":"x","count":1}'
        return child.result(returns=Line).sku + child.id

    runner, client = running(workflow, others=OTHERS, strict=strict)
    assert (client.result("a"), runner.now()) == (b"xkid", T0)
    assert runner.history("echo", "kid").instance.parent == "w/a"
    history = runner.history("w", "a")
    assert "outcome of echo/kid: completed" in history.describe()
    assert check_replay(workflow, History.from_json(history.to_json())).safe


def test_a_failed_child_fails_its_parent_unless_that_catches_it(running):
    def workflow(wf, input):
        try:
            wf.child("fails").result()
        except ChildFailed as failed:
            assert (failed.state, failed.error) == ("failed", "no stock")
        wf.child("fails", id="kid").result()

    assert (
        running(workflow, others=OTHERS)[1].status("a").error == "child fails/kid failed: no stock"
    )


@pytest.mark.parametrize(
    ("class_name", "id", "reason"),
    [("absent", "x", "no such actor class"), ("w", "a", "reentrant"), ("w", "a/b", "must not")],
)
def test_a_child_that_cannot_start_fails_the_parent_at_once(running, class_name, id, reason):
    _, client = running(lambda wf, _: wf.child(class_name, id=id))
    assert f"child {class_name}/{id} could not be started: " in client.status("a").error
    assert reason in client.status("a").error


@pytest.mark.parametrize("retention_ms", [0, 10**9])
def test_a_crash_never_starts_a_child_twice(running, retention_ms):
    effect = Flaky()
    others = {"kid": Workflow(lambda wf, _: wf.step("s", effect), retention_ms=retention_ms)}
    runner, _ = running(lambda wf, _: wf.sleep("s", 1) or wf.child("kid").result(), others=others)
    runner.mocks.cut_step("w", "child:kid")
    assert (runner.run_until_blocked("w", "a").output, effect.calls) == (b"ok", 1)


def test_an_outcome_outlasts_the_childs_retention(running):
    def workflow(wf, input):
        child = wf.child("naps", "5")
        wf.sleep("long", 1_000)
        return child.result()

    runner, _ = running(workflow, others=OTHERS, retention_ms=10)
    assert runner.run_until_blocked("w", "a").output == b"5"
    assert "naps" not in runner.counts()


@pytest.mark.parametrize("end", ["complete", "fail", "cancel", "restart", "crash"])
def test_the_end_of_a_parent_cancels_its_unfinished_children_unless_detached(running, end):
    def workflow(wf, input):
        if input:
            return None
        wf.child("forever", id="attached")
        wf.child("forever", id="detached", detach=True)
        wf.wait_for_event("end")
        return {
            "fail": lambda: fails(wf, b""),
            "restart": lambda: wf.restart("x"),
            "crash": lambda: 1 / 0,
        }.get(end, str)()

    runner, client = running(workflow, others=OTHERS, hold=False)
    assert states(runner, "forever") == ["waiting", "waiting"]
    client.cancel("a") if end == "cancel" else client.send_event("a", "end")
    runner.advance(10**6)
    assert states(runner, "forever") == ["cancelled", "waiting"]


def test_a_child_can_be_cancelled_by_its_parent_or_from_outside(running):
    def workflow(wf, input):
        ours, theirs = wf.child("forever", id="ours"), wf.child("forever", id="theirs")
        ours.cancel()
        assert wf.wait_any(["x", ours]).child is ours
        theirs.result()

    runner, client = running(workflow, others=OTHERS)
    assert runner.run_until_blocked("w", "a") == Status("waiting", 2**63 - 1, positions=5)
    assert "waiting for a child with no timeout" in runner.history("w", "a").describe()
    runner.client("forever").cancel("theirs")
    assert client.status("a").error == "child forever/theirs was cancelled"


def test_as_completed_yields_in_the_recorded_order_until_its_timeout(running):
    orders = []

    def workflow(wf, input):
        children = [wf.child("naps", ms) for ms in ("30", "10", "90", "20", "5", "25")]
        children[4].result()
        order = []
        try:
            for child in wf.as_completed(children, timeout=50):
                order.append(int(child.result()))
                if len(order) == 2:
                    children[5].result()
        except TimeoutError as error:
            orders.append([*order, str(error)])
        wf.sleep("replay", 1)

    runner, _ = running(workflow, others=OTHERS)
    assert runner.run_until_blocked("w", "a").state == "completed"
    assert orders == [[5, 10, 25, 20, 30, "1 of 6 children did not finish in time"]] * 2
    assert runner.now() == T0 + 5 + 50 + 1


def test_many_children_wake_their_parent_a_few_times(running):
    runs = Flaky()

    def workflow(wf, input):
        runs()
        children = [wf.child("echo", str(n)) for n in range(200)]
        return str(sum(int(child.result()) for child in wf.as_completed(children)))

    assert running(workflow, others=OTHERS)[1].result("a") == b"19900"
    assert runs.calls <= 3


def test_run_until_blocked_follows_children_but_skips_no_wait_for_an_event(running):
    def workflow(wf, input):
        wf.child("naps", "500").result()
        return wf.wait_any([wf.child("waits", id="kid")], 60_000).payload

    runner, client = running(workflow, others={**OTHERS, "waits": waits})
    assert (runner.run_until_blocked("w", "a").state, runner.now()) == ("waiting", T0 + 500)
    runner.client("waits").send_event("kid", "go", "x")
    assert client.result("a") == b"x"


def test_an_outcome_reaches_a_parent_that_was_away_once(running):
    runner, client = running(lambda wf, _: wf.child("naps", "5").result(), others=OTHERS)
    runner.mocks.take_away("w", "a", 1_000)
    runner.mocks.lose_reply("w", "event")
    runner.advance(10_000)
    assert client.result("a") == b"5"
    assert len(runner.history("w", "a").events) == 1


def test_a_mock_can_stand_in_for_a_child(running):
    runner, _ = running(lambda wf, _: wf.sleep("s", 1) or wf.child("absent").result(returns=Line))
    runner.mocks.step("w", "child:absent", Line("x"))
    assert runner.run_until_blocked("w", "a").output == b'{"sku":"x","count":1}'


def test_a_fork_follows_the_children_that_it_copied(running):
    def workflow(wf, input):
        child = wf.child("naps", "5000", detach=True)
        return child.result() if wf.id == "b" else fails(wf, b"")

    runner, _ = running(workflow, others=OTHERS)
    runner.fork("w", "a", "b", at=1)
    assert runner.run_until_blocked("w", "b").output == b"5000"
    assert states(runner, "naps") == ["completed"]


def test_the_outbox_outlasts_a_restart_of_the_runner(tmp_path):
    classes = {"w": lambda wf, _: wf.child("forever", id="kid").result(), **OTHERS}
    with Runner(classes, db=tmp_path / "db", clock="manual") as runner:
        runner.client("w").start("a")
        runner.client("forever").cancel("kid")
    with Runner(classes, db=tmp_path / "db", clock="manual") as runner:
        assert runner.client("w").status("a").error == "child forever/kid was cancelled"


def test_on_the_real_clock_no_outcome_is_left_waiting():
    def workflow(wf, input):
        return b"".join(wf.child("echo", "x").result() for _ in range(30))

    with Runner({"w": workflow, **OTHERS}) as runner:
        for id in "abcdefgh":
            runner.client("w").start(id)
        assert {runner.client("w").result(id) for id in "abcdefgh"} == {b"x" * 30}


def test_a_parent_and_a_child_that_call_each_other_at_once_do_not_wait():
    both = threading.Barrier(2)

    def tell_the_parent():
        both.wait(60)
        try:
            current.client("w").send_event("a", "hello")
        except WorkflowError as error:
            return error.kind

    def parent(wf, input):
        wf.child("kid", id="b")  # The end of this run cancels it, while it calls here.
        wf.step("meet", lambda: both.wait(60))

    with Runner({"w": parent, "kid": lambda wf, _: wf.step("s", tell_the_parent)}) as runner:
        runner.client("w").start("a")
        assert runner.client("w").result("a") == b""
        assert runner.client("kid").result("b") == b"finished"


def test_a_set_of_event_names_is_recorded_in_the_same_order_in_every_process(running):
    _, client = running(lambda wf, _: wf.wait_any(set("hgfedcba")))
    assert client.status("a").waiting_for == list("abcdefgh")


def test_a_set_of_children_has_the_same_order_on_every_replay(running):
    def parent(wf, input):
        children = {wf.child("c", str(ms)) for ms in range(1, 13)}
        return b" ".join(child.result() for child in children)

    runner, _ = running(parent, others={"c": naps}, strict=True)
    assert runner.run_until_blocked("w", "a").state == "completed"


def test_run_until_blocked_follows_a_long_line_of_children():
    def count_down(wf, left: int):
        return wf.child("w", left - 1).result() if left else naps(wf, b"5")

    with Runner({"w": count_down}, clock="manual") as runner:
        runner.client("w").start("a", "1000")
        assert runner.run_until_blocked("w", "a").output == b"5"


def test_run_until_blocked_does_not_follow_a_detached_child_that_is_not_awaited(running):
    def parent(wf, input):
        wf.child("naps", "1000", detach=True)
        return wf.child("asks", detach=True).result()

    others = {"naps": naps, "asks": lambda wf, _: wf.wait_for_event("approved")}
    runner, _ = running(parent, others=others)
    assert runner.run_until_blocked("w", "a").state == "waiting"
    assert runner.now() == T0
