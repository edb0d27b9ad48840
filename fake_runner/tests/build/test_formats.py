"""What built components have written must go on in every later one.

The file of each format has the SQL that makes each actor's tables. Never regenerate one.
"""

import json
from pathlib import Path

import pytest

import wkflow
from wkflow._core.address import Address

FORMAT_1 = json.loads(Path(__file__).with_name("format_1.json").read_text())


def restore(runner, id, statements, alarm_at):
    residence, address = runner.core.components._residence, Address("shop", id)
    with residence.visit(address) as actor:
        for statement in statements:
            actor.storage.read(statement)
        actor.storage.set_alarm(alarm_at)
        residence.end_event(actor)
    runner.core.host.wake(address, alarm_at)


@pytest.fixture
def restored(hosting):
    runner, shop = hosting(now=FORMAT_1["now"])
    for id, actor in FORMAT_1["actors"].items():
        restore(runner, id, actor["sql"], actor["alarm_at"])
    return runner, shop


def test_its_histories_are_whole(restored):
    runner, _ = restored
    for history in FORMAT_1["histories"]:
        now = runner.history("shop", history["id"]).to_json()
        assert {name: now[name] for name in history} == history | {"version": 3}


def test_a_new_component_takes_its_instances_over(restored):
    runner, shop = restored
    shop.send_event("saga", "rejected")
    runner.advance(10_000)
    outcomes = {i.id: shop.status(i.id) for i in runner.instances().instances}
    assert {id: status.output or status.error for id, status in outcomes.items()} == {
        "approval": b"early",
        "crash": "held: the workflow raised KeyError: 'sku'",
        "done": b"2",
        "flaky": b"3",
        "parent": b'{"parent.0": "1"}',
        "parent.0": b"1",
        "saga": "not approved",
    }
    undone = [p.name for p in runner.history("shop", "saga").positions if p.kind == "undo"]
    assert undone == ["charge", "reserve", "reserve"]


def test_tables_of_format_2_are_whole_and_go_on(hosting):
    runner, shop = hosting(now=1_767_225_601_000)
    lines = Path(__file__).with_name("format_2.jsonl").read_text().splitlines()
    for actor in map(json.loads, lines):
        restore(runner, actor["id"], actor["sql"], actor["alarm_at"] or runner.now() + 1)
        if actor["history"]:
            assert runner.history("shop", actor["id"]).to_json() == actor["history"]
    shop.send_event("approval", "approved", "a repeat, after its end", key="once")
    shop.send_event("saga", "rejected")
    runner.advance(10_000)
    assert (shop.status("crash").is_held, shop.status("saga").error) == (True, "not approved")
    assert [shop.result(id) for id in ("flaky", "parent")] == [b"3", b'{"parent.0": "2"}']


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE new (id);PRAGMA user_version = 3", "format 3, .* with a newer wkflow"),
        ("CREATE TABLE wasmkeep_wf (id)", "it was started by WasmKeep's own runner"),
    ],
)
def test_tables_that_it_does_not_know_are_left_alone(hosting, statement, cause):
    runner, shop = hosting()
    restore(runner, "a", statement.split(";"), runner.now() + 1000)
    for _ in range(2):
        with pytest.raises(wkflow.WorkflowError, match=cause):
            shop.status("a")
