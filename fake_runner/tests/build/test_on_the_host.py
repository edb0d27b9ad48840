"""What only a component has to deal with: traps, the CPU limit, its env, and its own storage."""

import logging
import time
import types
from unittest import mock

import httpx
import pytest

import wkflow
from examples.actors.build import example
from fake_runner.tests.wasm.guests import interrupt_at_each_host_call, order_despite_a_trap
from wkflow._core.address import Address
from wkflow._core.call import Response
from wkflow_runner import Component
from wkflow_runner._host.real import RealScheduler
from wkflow_runner._wasm.sql_rules import SQLError
from wkflow_runner._wasm.storage import Storage
from wkflow_runner.orders import Orders

KEEP_FOR_A_DAY = {"WKFLOW_RETENTION_MS": "86400000"}


def actors(runner):
    """The ids of all that the host keeps, but for the fixed set of the relay."""
    ids = runner.core.components.listing.index.run("SELECT id FROM actor")
    return sorted(id for (id,) in ids if not id.startswith("wkflow-system:"))


def test_a_step_that_is_cut_is_counted_and_retried_after_its_backoff(hosting):
    runner, shop = hosting()
    shop.start("a", "trap_in_step 2")
    runner.advance(2999)
    assert shop.status("a").state == "running"
    runner.advance(1)
    assert shop.status("a").output == b"3"
    assert [f.ended_at for f in runner.history("shop", "a").positions[0].failures] == [None, None]


def test_a_step_that_is_always_cut_fails_the_workflow(hosting):
    runner, shop = hosting()
    shop.start("a", "trap_in_step 3")
    runner.advance(20_000)
    assert shop.status("a").error == (
        'step "spin" failed after 3 attempts: the last attempt did not finish (trapped or cut)'
        "; it probably met the limit on CPU time (50 ms by default)"
    )


def test_a_trap_at_any_point_loses_and_doubles_nothing(hosting):
    """Also between the pairs of writes that have no transaction around them."""
    runner, shop = hosting(KEEP_FOR_A_DAY)
    interrupt_at_each_host_call(lambda id: order_despite_a_trap(runner, shop, id, "order"))


def test_a_trap_of_a_parent_its_child_or_the_relay_leaves_nothing_stuck(hosting):
    runner, shop = hosting(KEEP_FOR_A_DAY)

    def raise_a_family(id):
        try:
            shop.start(id, "family steps 2")
        except wkflow.WorkflowError:
            shop.start(id, "family steps 2")
        runner.advance(10_000)
        assert runner.history("shop", id).output == f'{{"{id}.0": "2"}}'.encode()

    interrupt_at_each_host_call(raise_a_family, every=7)


@pytest.fixture
def statements(monkeypatch):
    """What the component asks of its database. Put a number in ``refused`` to fail that commit."""
    seen = types.SimpleNamespace(log=[], commits=0, refused=None)
    run, flush = Storage._run, Storage.flush

    def logged(storage, sql, parameters):
        seen.log.append(sql)
        is_lone_write = sql.startswith(("INSERT", "UPDATE")) and not storage._db.in_transaction
        if sql == "COMMIT" or is_lone_write:
            seen.commits += 1
            if seen.commits == seen.refused:
                raise SQLError("internal", "disk I/O error")
        return run(storage, sql, parameters)

    monkeypatch.setattr(Storage, "_run", logged)
    monkeypatch.setattr(Storage, "flush", lambda storage: seen.log.append("sync") or flush(storage))
    return seen


def witnessed(hosting, effect):
    """The sample's "effects" calls the class "witness" in each of its two steps."""
    runner, shop = hosting()
    witness = mock.Mock(**{"due.return_value": [], "next_due_at.return_value": None})
    witness.answer.side_effect = lambda id, message: effect(runner) or Response(200)
    runner.core.host.add_class("witness", witness)
    return runner, shop, witness.answer


def test_an_attempt_is_durable_before_its_effect_and_moves_no_alarm(hosting, statements):
    seen = []

    def effect(runner):
        with runner.core.components._residence.visit(Address("shop", "a")) as actor:
            last = actor.storage.read("SELECT state, attempts FROM wkflow_positions")[-1]
            seen.append((statements.log[-1], last, actor.storage.get_alarm() > runner.now()))

    _, shop, _ = witnessed(hosting, effect)
    shop.start("a", "effects")
    shop.result("a")
    assert seen == [("sync", ("running", 1), False)] * 2
    assert [sql for sql in statements.log if not sql.startswith("SELECT")][-1] == "sync"


@pytest.mark.parametrize("commit", range(3, 9))  # The first two make the instance.
def test_an_error_of_the_database_repeats_no_step(hosting, statements, commit):
    runner, shop, effects = witnessed(hosting, lambda _: None)
    statements.refused = commit
    shop.start("a", "effects")
    runner.advance(5000)
    assert statements.commits > commit
    assert (shop.status("a").state, effects.call_count) == ("completed", 2)


def test_a_result_that_the_host_could_not_store_holds_the_instance(hosting):
    _, shop = hosting()
    shop.start("a", "huge_result")
    assert "has run, but its result cannot be recorded: it takes" in shop.status("a").error


def test_an_alarm_is_never_set_again_to_the_time_at_which_it_rang(hosting):
    """Some revisions of WasmKeep would drop it. On a manual clock, each yield is such a case."""
    runner, shop = hosting()
    index, rang_at = runner.core.components.listing.index, []
    runner.core.components.classes["shop"].on_event = lambda id, kind, _: (
        kind == "on-alarm" and rang_at.append(index.alarm_at(("shop", id)))
    )
    shop.start("a", "steps 300")
    assert shop.result("a") == b"300"
    assert len(set(rang_at)) == len(rang_at) > 2


def test_3000_steps_in_a_row_finish_with_no_event_cut(hosting, caplog):
    runner, shop = hosting()
    shop.start("a", "steps 3000")
    assert shop.result("a", timeout=300) == b"3000"
    assert {position.attempts for position in runner.history("shop", "a").positions} == {1}
    assert [record for record in caplog.records if record.levelno >= logging.WARNING] == []


def test_an_outside_caller_is_refused_and_leaves_nothing(hosting):
    runner, shop = hosting()
    shop.start("kept", "saga")
    url = runner.serve().url
    for id in ("kept", "new"):
        response = httpx.post(f"{url}/actor/shop/{id}/wasmkeep-workflow/v1/cancel")
        assert (response.status_code, response.headers["content-type"]) == (403, "text/plain")
        assert response.text == "only other actors may use this workflow\n"
    assert (shop.status("kept").state, actors(runner)) == ("waiting", ["kept"])


def test_nothing_is_left_of_an_unknown_id_or_an_old_instance(hosting):
    runner, shop = hosting()
    with pytest.raises(wkflow.WorkflowError, match="no such workflow instance"):
        shop.status("unknown")
    shop.start("a", "family steps 1")
    runner.advance(59_999)
    assert actors(runner) == ["a", "a.0"]
    runner.advance(1)
    assert actors(runner) == []


def test_a_child_with_no_retention_still_tells_its_parent(hosting):
    runner, shop = hosting({"WKFLOW_RETENTION_MS": "0"})
    shop.start("a", "family steps 1,approval")
    assert [event.outcome for event in runner.history("shop", "a").events] == ["completed"]
    assert actors(runner) == ["a", "a.1"]


@pytest.mark.release
def test_a_fixed_set_of_actors_carries_any_number_of_cancels(hosting):
    runner, shop = hosting()
    shop.start("a", "family " + ",".join(["saga"] * 110))
    shop.cancel("a")
    assert runner.counts() == {"shop": {"cancelled": 111}}
    [(count,)] = runner.core.components.listing.index.run("SELECT count(*) FROM actor")
    assert count <= 111 + 64


@pytest.mark.parametrize("kind", ["python", "foreign"])
def test_a_child_may_be_of_another_class(hosting, kind):
    orders = Orders() if kind == "python" else Component(example("orders"))
    runner, shop = hosting(others={"orders": orders})
    shop.start("a", "foreign_child orders")
    runner.advance(5000)
    runner.client("orders").send_event("a", "approved")
    runner.advance(20_000)
    assert shop.status("a").output == b"shipped lamp"
    assert actors(runner) == ["a"] * (1 if kind == "python" else 2)


def test_env_values_go_before_the_workflows_settings(hosting):
    runner, shop = hosting({"WKFLOW_MAX_ATTEMPTS": " 2\r", "WKFLOW_BACKOFF_BASE_MS": "7"})
    shop.start("a", "flaky 9")
    assert shop.status("a").wake_at == runner.now() + 7
    runner.advance(7)
    assert "failed after 2 attempts" in shop.status("a").error


def test_a_new_env_reaches_an_instance_that_is_in_memory(hosting, shop_wasm):
    runner, shop = hosting()
    shop.start("a", "mendable 0")
    assert shop.status("a").is_held
    runner.core.add_class(
        "shop", Component(shop_wasm, env={"MENDED": "1", "WKFLOW_MAX_ATTEMPTS": "1"})
    )
    runner.advance(1000)
    assert "failed after 1 attempt" in shop.status("a").error


def test_a_clock_that_steps_back_stalls_nothing_that_was_due(hosting, monkeypatch):
    _, shop = hosting(clock="real")
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda real=time.time_ns: real() + 3600 * 10**9)
        ahead.setattr(RealScheduler, "_run", lambda self, address: self._posted.discard(address))
        shop.start("a", "family steps 1")  # It is due, and its run has not begun.
        shop.status("a")
    shop.start("b", "steps 1")
    assert [shop.result(id, timeout=60) for id in "ab"] == [b'{"a.0": "1"}', b"1"]


def test_a_plain_instance_makes_at_most_100_calls_to_the_host(hosting):
    runner, shop = hosting()
    shop.start("a", "order")
    shop.send_event("a", "approved", "ada")
    assert shop.result("a") == b"ada"
    assert runner.core.components.classes["shop"].host_calls <= 100 + 1  # It seeds COUPONS.


@pytest.mark.parametrize(
    ("name", "value"), [("MAX_ATTEMPTS", "0"), ("RETENTION_MS", "7d"), ("STALE_WAKE_AT", "1")]
)
def test_a_bad_setting_is_named(hosting, name, value):
    runner, shop = hosting({f"WKFLOW_{name}": value})
    with pytest.raises(wkflow.WorkflowError, match=f"WKFLOW_{name} must be .*, not '{value}'"):
        shop.start("a", "steps 1")
    assert actors(runner) == []


def test_it_works_on_the_real_clock_and_outlives_its_host(hosting, tmp_path):
    runner, shop = hosting(clock="real", db=tmp_path / "db")
    shop.start("a", "saga")
    shop.wait("a", event="approved", timeout=60)
    runner.close()
    _, shop = hosting(clock="real", db=tmp_path / "db")
    shop.send_event("a", "approved")
    assert shop.result("a", timeout=60) == b"[true, true, 4, true]"
