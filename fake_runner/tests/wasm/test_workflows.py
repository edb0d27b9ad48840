"""A workflow that is a component, under the test kit."""

import contextlib
import shutil
import time
from pathlib import Path

import httpx
import pytest

from fake_runner.tests.wasm.guests import (
    interrupt_at_each_host_call,
    order_despite_a_trap,
    orders,
    probe,
)
from wkflow import CallError, Client, Request, WorkflowError
from wkflow._core import wire
from wkflow_runner import Archive, DatabaseError, ForkRefused, History, Runner, UnknownInstance
from wkflow_runner._host.clock import MANUAL_START
from wkflow_runner.orders import Orders

DAY = 86_400_000


@pytest.fixture(params=["memory", "file"])
def runner(request, workflow_runner, tmp_path):
    db = tmp_path / "runner.db" if request.param == "file" else None
    return workflow_runner({"orders": orders(), "python": Orders()}, db=db)


def timeline(history):
    return [(p.kind, p.name, p.state, p.value, p.wake_at) for p in history.positions]


@pytest.mark.parametrize("ending", ["approved", "timed out", "cancelled"])
def test_it_goes_as_the_python_example_does(runner, ending):
    both = [runner.client("orders"), runner.client("python")]

    def same(act):
        ours, theirs = map(act, both)
        assert ours == theirs
        return ours

    assert same(lambda client: client.start("é", "item=thé")).state == "running"
    assert same(lambda client: client.status("é")).wake_at == MANUAL_START + 1000
    assert runner.run_until_blocked("orders", "é").waiting_for == ["approved"]
    runner.advance(5000)
    if ending == "approved":
        same(lambda client: client.send_event("é", "approved", b"\xff"))
    elif ending == "cancelled":
        same(lambda client: client.cancel("é"))
    else:
        assert runner.advance_to_next() == MANUAL_START + 1000 + DAY
    assert same(lambda client: client.status("é")).is_finished

    ours, theirs = runner.history("orders", "é"), runner.history("python", "é")
    assert timeline(ours) == timeline(theirs)
    assert {(p.reached_at, p.ended_at) for p in ours.positions} == {(None, None)}
    assert "1970" not in ours.describe()
    for field in ("input", "output", "error", "events"):
        assert getattr(ours, field) == getattr(theirs, field)
    assert History.from_json(ours.to_json()) == ours

    assert runner.advance_to_next() is None  # Only its deletion is left.
    runner.advance(7 * DAY)
    assert runner.counts() == {}
    with pytest.raises(WorkflowError, match="no such workflow instance"):
        both[0].status("é")


def test_lists_hold_both_kinds_and_no_unknown_id(runner, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.residence._MOST_AWAKE", 1)
    for id in ("b", "a", "ab"):
        runner.client("orders").start(id)
    runner.client("python").start("a")
    runner.client("orders").cancel("b")
    with pytest.raises(WorkflowError):
        runner.client("orders").status("never started")

    def listed(*filters, **options):
        return [one.address for one in runner.instances(*filters, **options).instances]

    assert listed() == ["orders/a", "orders/ab", "orders/b", "python/a"]
    assert listed(after="orders/a", limit=2) == listed(search="b") == ["orders/ab", "orders/b"]
    assert listed("orders", "cancelled") == ["orders/b"]
    assert listed("python") == ["python/a"]
    assert runner.counts() == {"orders": {"waiting": 2, "cancelled": 1}, "python": {"waiting": 1}}
    assert runner.history("orders", "a").instance.positions == 2
    with pytest.raises(UnknownInstance):
        runner.history("orders", "never started")


def test_a_failing_step_shows_its_attempts(workflow_runner):
    runner = workflow_runner({"orders": orders(LEDGER_URL="http://ledger.test/")})
    runner.mocks.http("orders", "*", status=503)
    runner.client("orders").start("o")
    assert runner.history("orders", "o").instance.retry_at == MANUAL_START + 1000
    error = 'step "reserve" failed after 5 attempts: the ledger answered 503'
    assert runner.run_until_blocked("orders", "o").error == error
    [step] = runner.history("orders", "o").positions
    assert (step.state, step.attempts, step.error) == ("failed", 5, "the ledger answered 503")

    runner.mocks.http("orders", "*", id="late", status=503, times=2)
    runner.mocks.http("orders", "*", id="late")
    runner.client("orders").start("late")
    runner.run_until_blocked("orders", "late")
    assert 'step "reserve" (3 attempts): done' in runner.history("orders", "late").describe()


def test_an_order_goes_on_wherever_it_is_interrupted(workflow_runner):
    runner = workflow_runner({"orders": orders()})
    client = runner.client("orders")
    interrupt_at_each_host_call(lambda id: order_despite_a_trap(runner, client, id, "item=tea"))


def test_an_interrupted_cancel_is_made_or_the_order_goes_on(workflow_runner):
    runner = workflow_runner({"orders": orders()})

    def cancel(id):
        with contextlib.suppress(WorkflowError):
            runner.client("orders").start(id)
            runner.client("orders").cancel(id)
        runner.advance(3_000)

    interrupt_at_each_host_call(cancel)
    runner.advance(2 * DAY)
    assert runner.counts()["orders"].keys() == {"cancelled", "failed"}


def test_tables_that_only_share_the_name_make_a_plain_actor(make_probe):
    js = make_probe()
    assert js("exec('CREATE TABLE wasmkeep_wf (n)'); exec('INSERT INTO wasmkeep_wf VALUES (1)')")
    assert js.runner.counts() == {}


def test_lost_replies_absences_and_network_faults_apply(runner):
    server = runner.serve()
    with Client("orders", url=server.url) as client:
        server.add_faults([{"kind": "drop", "operation": "start"}])
        client.start("o")
        assert server.faults()[0]["matched"] == 1
        runner.mocks.lose_reply("orders", "event")
        with pytest.raises(WorkflowError, match="a mock lost the reply"):
            client.send_event("o", "approved")
        runner.mocks.take_away("orders", "o", 5000)
        with pytest.raises(WorkflowError, match="took the instance away"):
            client.status("o")
        runner.advance(5000)
        assert client.result("o") == b"shipped something"
    assert len(runner.history("orders", "o").events) == 1


def test_the_automatic_clock_skips_its_sleep(workflow_runner):
    runner = workflow_runner({"orders": orders()}, clock="auto")
    runner.client("orders").start("o", "cooloff_ms=3600000")
    assert runner.client("orders").status("o").waiting_for == ["approved"]


def test_what_cannot_apply_is_refused_with_the_reason(runner):
    runner.client("orders").start("o")
    runner.client("orders").cancel("o")
    mocks = runner.mocks
    for mock in (mocks.fail_step, mocks.cut_step, mocks.time_out, lambda *a: mocks.step(*a, 1)):
        with pytest.raises(ValueError, match="orders is a component, whose steps and waits"):
            mock("orders", "reserve")
    with pytest.raises(ForkRefused, match="orders is a component"):
        runner.fork("orders", "o", "copy", at=0)
    history = runner.history("orders", "o").to_json()
    replay = httpx.post(f"{runner.serve().url}/control/v1/replay", json={"history": history})
    assert (replay.status_code, replay.json()["error"][:21]) == (409, "orders is a component")


def test_the_runners_env_goes_before_the_components(workflow_runner):
    classes = {"orders": orders(LEDGER_URL="http://own.test/"), "probe": probe()}
    runner = workflow_runner(classes, env={"orders": {"LEDGER_URL": "http://given.test/"}})
    runner.mocks.http("orders", "*")
    runner.client("orders").start("o")
    assert [request.url for request in runner.outbound_requests()] == ["http://given.test/"]


def test_a_file_can_be_read_while_it_is_served_and_afterwards(tmp_path):
    db = tmp_path / "runner.db"
    with Runner({"orders": orders()}, db=db, clock="manual") as runner:
        runner.client("orders").start("o")
        history = runner.history("orders", "o")
        with Archive(db) as archive:
            assert list(archive.histories()) == [history]
    with Runner({}, db=db, clock="manual") as runner:
        assert runner.history("orders", "o") == history
    with Runner({"orders": orders()}, db=db, clock="manual") as runner:
        assert runner.run_until_blocked("orders", "o").waiting_for == ["approved"]


def test_a_file_of_format_1_keeps_its_instances_beside_a_component(tmp_path):
    db = shutil.copy(Path(__file__).parents[1] / "kit/format_1/runner.db", tmp_path)
    with Archive(db) as archive:
        before = list(archive.histories())
    with Runner({"wasm": orders()}, db=db, clock="manual") as runner:
        runner.client("wasm").start("o")
        assert runner.counts()["wasm"] == {"waiting": 1}
        assert before and [runner.history(h.instance.class_name, h.id) for h in before] == before


def test_a_folder_of_actors_that_cannot_be_used_is_refused(tmp_path):
    (tmp_path / "runner.db-actors").mkdir()
    (tmp_path / "runner.db-actors/index.db").write_text("not a database, by some way")
    with pytest.raises(DatabaseError, match=r"index\.db: file is not a database"):
        Runner({"orders": orders()}, db=tmp_path / "runner.db")


@pytest.mark.parametrize("lose", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_lost_index_is_made_again_with_its_alarms(tmp_path, lose):
    with Runner({"orders": orders()}, db=tmp_path / "runner.db", clock="manual") as runner:
        runner.client("orders").start("o")
        assert runner.counts() == {"orders": {"waiting": 1}}
    lose(tmp_path / "runner.db-actors/index.db")
    with Runner({"orders": orders()}, db=tmp_path / "runner.db", clock="manual") as runner:
        assert runner.counts() == {"orders": {"waiting": 1}}
        runner.advance(2 * DAY)
        assert runner.counts() == {"orders": {"failed": 1}}


@pytest.mark.parametrize("order", [1, -1])
def test_a_class_cannot_be_served_over_instances_of_the_other_kind(tmp_path, order):
    db, (first, second) = tmp_path / "runner.db", (orders(), Orders())[::order]
    with Runner({"orders": first}, db=db, clock="manual") as runner:
        runner.client("orders").start("o")
    with pytest.raises(ValueError, match=r"the database has instances of orders .* cannot take"):
        Runner({"orders": second}, db=db, clock="manual")
    with Runner({"orders": first, "other": second}, db=db, clock="manual") as runner:
        assert runner.run_until_blocked("orders", "o").waiting_for == ["approved"]


@pytest.mark.parametrize("address", ["orders/\ud800", "python/\ud800", "orders/.."])
def test_the_automatic_clock_reaches_no_invalid_address(workflow_runner, address):
    runner = workflow_runner({"orders": orders(), "python": Orders()}, clock="auto")
    runner.core.components.classes["orders"].on_event = lambda *event: pytest.fail(str(event))
    with pytest.raises(CallError, match="invalid actor address"):
        runner.call(Request(address, *wire.STATUS, b"", time.monotonic() + 60))


def test_a_manual_clock_goes_on_from_where_a_components_database_left_off(tmp_path):
    db, classes = tmp_path / "runner.db", {"orders": orders()}
    with Runner(classes, db=db) as runner:
        runner.client("orders").start("real")
        left_off_at = runner.history("orders", "real").instance.created_at
    with Runner(classes, db=db, clock="manual") as runner:
        assert runner.now() >= left_off_at

    with Runner(classes, db=db, clock="manual", now=left_off_at + DAY):
        for file in tmp_path.glob("runner.db*"):  # As `kill -9` would leave them.
            if file.is_file():
                shutil.copy(file, tmp_path / file.name.replace("runner", "killed"))
    with Runner({}, db=tmp_path / "killed.db", clock="manual") as runner:
        assert runner.now() == left_off_at + DAY
