"""Near a host's limits a built workflow works, and past them nothing is lost."""

from contextlib import closing

import pytest

import wkflow
from fake_runner.tests.build.cluster import TOKEN, serve_gateway
from fake_runner.tests.build.conftest import ADD_STEPS, spent_ms
from wkflow._core.address import Address
from wkflow_runner._wasm.limits import Budget
from wkflow_runner._wasm.sandbox import Sandbox

CPU, MEMORY = "the limit on CPU time (50 ms by default)", "the limit on memory (128 MiB)"
WAY_OUT = "run the class on workers, which have no such limit"
INTERRUPTED = "the last attempt did not finish (trapped or cut)"


def change(runner, sql, *parameters):
    with runner.core.components._residence.visit(Address("shop", "a")) as actor:
        actor.storage.read(sql, parameters)
        actor.drop_instance()


def test_runs_that_are_cut_hold_the_instance_and_each_retry_is_one_run(hosting):
    runner, shop = hosting()
    shop.start("a", "trap_outside")
    runner.advance(3_000)
    reason = f"held: its runs are cut outside any step, probably by {CPU}: {WAY_OUT}"
    assert (shop.status("a").state, shop.status("a").error) == ("waiting", reason)
    spent = spent_ms(runner)
    runner.advance(8_000)  # Retries come after 1 s and 2 s, and each cut is noticed 1 s later.
    were_cut = [ms > 5 for ms in spent]
    assert (were_cut, shop.status("a").error) == ([True, False, True, False], reason)

    assert shop.cancel("a").state == "cancelled"
    runner.advance(3_000)
    assert (shop.status("a").state, shop.status("a").error) == ("cancelled", reason)


def test_without_holds_runs_that_are_cut_fail_it(hosting):
    runner, shop = hosting({"WKFLOW_HOLD": "false", "WKFLOW_MAX_ATTEMPTS": "1"})
    shop.start("a", "trap_outside")
    runner.advance(30_000)
    assert shop.status("a").error.startswith("the workflow's runs ended 3 times without it")


def test_a_record_that_cannot_be_read_holds_the_instance(hosting):
    runner, shop = hosting()
    shop.start("a", "long_record step 10")
    shop.wait("a", event="more")
    change(runner, "UPDATE wkflow_positions SET result = hex(zeroblob(7e6)) WHERE kind = 'step'")
    shop.send_event("a", "more")
    runner.advance(3_000)
    assert shop.status("a").error.endswith(f"probably by {MEMORY}: {WAY_OUT}")
    assert shop.cancel("a").positions == 11


@pytest.mark.parametrize("rows", [600, 20_000])
def test_an_actor_that_is_dropped_after_each_event_gets_on_or_is_held(hosting, monkeypatch, rows):
    runner, shop = hosting()
    shop.start("a", "long_record step 0")
    shop.wait("a", event="more")
    change(runner, ADD_STEPS, rows)
    change(runner, "UPDATE wkflow_values SET value = ?", f"long_record step {rows}".encode())
    monkeypatch.setattr(Sandbox, "must_be_dropped", True)
    shop.send_event("a", "more")
    runner.advance(3_000)
    reason = f"held: its runs are cut outside any step, probably by {CPU}: {WAY_OUT}"
    status = shop.status("a")
    assert (status.state, status.error) == (
        ("completed", None) if rows == 600 else ("waiting", reason)
    )


def test_a_new_memory_reads_plain_and_other_positions_unchanged(hosting, monkeypatch):
    runner, shop = hosting()
    monkeypatch.setattr(Sandbox, "must_be_dropped", True)
    shop.start("a", "results")
    runner.advance(1)
    assert shop.status("a").output == b"true"


def test_a_step_that_is_cut_names_the_limit(hosting):
    runner, shop = hosting()
    shop.start("m", "hoard")
    shop.start("a", "trap_in_step 1")
    runner.advance(0)
    change(runner, "UPDATE wkflow_positions SET attempted_at = attempted_at - 30000")
    runner.advance(2_000)
    assert shop.status("m").error.endswith(f"{INTERRUPTED}; it probably met {MEMORY}")
    [failure] = runner.history("shop", "a").positions[0].failures
    assert failure.error == f"{INTERRUPTED}; it probably met the limit on wall time (30 s)"


def test_a_step_that_is_cut_after_a_long_replay_keeps_an_attempt(hosting, unhurried):
    runner, shop = hosting({"SPIN": "yes"})
    shop.start("a", "late_spin 201")
    runner.advance(200_000)
    assert shop.status("a").is_held
    assert shop.status("a").error.endswith(f"{CPU}: {WAY_OUT}")
    runner.core.components.classes["shop"].component.env["SPIN"] = ""
    runner.advance(max(shop.status("a").wake_at - runner.now(), 0) + 2_000)
    assert shop.status("a").state == "completed"


@pytest.mark.release
@pytest.mark.parametrize(
    ("record", "positions"),
    [("json 20", 20), ("event 500", 500), ("any 300", 600), ("item 7800", 7801)],
)
def test_a_record_within_the_limit_is_made_with_no_event_cut(hosting, unhurried, record, positions):
    runner, shop = hosting(others={"child": lambda wf, _: None})
    spent = spent_ms(runner)
    shop.start("a", f"long_record {record}")
    for _ in range(500 if record == "event 500" else 0):
        shop.send_event("a", "data", bytes(4000))
    runner.advance(30_000)  # The host drops an idle instance.
    shop.send_event("a", "more")
    runner.advance(0)
    assert (shop.status("a").state, shop.status("a").positions) == ("completed", positions + 1)
    assert max(spent) < 50


@pytest.mark.release
def test_a_cancel_undoes_every_step_of_a_long_record(hosting, unhurried):
    runner, shop = hosting()
    shop.start("a", "long_record undo 1500")
    runner.advance(30_000)
    shop.cancel("a")
    runner.advance(0)
    undos = [(p.undoes, p.state) for p in runner.history("shop", "a").positions[1501:]]
    assert undos == [(index, "done") for index in reversed(range(1500))]
    assert (shop.status("a").state, shop.status("a").error) == ("cancelled", None)


@pytest.mark.release
def test_returning_cancels_many_unfinished_children(hosting, unhurried):
    children = {"child": lambda wf, _: wf.wait_for_event("never")}
    runner, shop = hosting(others=children)
    shop.start("a", "leave_children 1500")
    runner.advance(0)
    assert shop.status("a").state == "completed"
    assert runner.counts()["child"]["cancelled"] == 1500


def check_large_values(runner, shop, size):
    runner.core.components.classes["shop"].budget = Budget(wall_s=600)  # The machine may be busy.
    text, payload = "a" * (size // 10), b"\xff" * (size * 9 // 10)
    shop.start("a", f"large {text}")
    runner.advance(10_000)
    shop.send_event("a.child", "rest", payload)
    runner.advance(10_000)
    assert shop.status("a").output == text.encode() + payload


@pytest.mark.parametrize("size", [3_000_000, pytest.param(10_000_000, marks=pytest.mark.release)])
def test_a_large_output_reaches_the_parent(hosting, size):
    runner, _ = hosting()
    check_large_values(runner, runner.client("shop", timeout=600), size)


@pytest.mark.release
def test_values_that_fill_the_memory_hold_the_instance(hosting):
    runner, shop = hosting()
    shop.start("a", "grows")
    runner.advance(3_000)
    assert shop.status("a.child").error.endswith(f"probably by {MEMORY}: {WAY_OUT}")


@pytest.mark.release
def test_large_values_cross_the_gateway(hosting):
    runner, _ = hosting()
    with (
        closing(serve_gateway(runner)) as server,
        wkflow.Client("shop", url=server.url, token=TOKEN, timeout=600) as shop,
    ):
        check_large_values(runner, shop, 3_200_000)


@pytest.mark.release
def test_an_outcome_that_cannot_reach_its_parent_is_a_failure(hosting):
    runner, shop = hosting(others={"big": lambda wf, _: bytes(2**24 - 1000)})
    shop.start("a", "foreign_child big")
    runner.advance(0)
    assert "its outcome is too large to reach its parent" in shop.status("a").error
