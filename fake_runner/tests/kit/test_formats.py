"""What each format has written must open in every later release. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from fake_runner.tests.flows import as_exported_before
from fake_runner.tests.kit.format_2.shop import shop as shop_2
from fake_runner.tests.kit.format_3.shop import shop as shop_3
from wkflow_runner import Archive, Runner, check_replay, read_histories
from wkflow_runner.orders import Orders

HERE = Path(__file__).parent


def copy_of(version, folder):
    return shutil.copy(HERE / f"format_{version}/runner.db", folder)


@pytest.mark.parametrize(("version", "workflow"), [(1, Orders()), (2, shop_2), (3, shop_3)])
def test_a_database_and_its_export_hold_the_same_histories(version, workflow, tmp_path):
    export = HERE / f"format_{version}/histories.jsonl"
    histories = read_histories(export)
    with Archive(copy_of(version, tmp_path)) as archive:
        stored = list(archive.histories())
    assert (stored if version >= 3 else as_exported_before(stored)) == histories
    assert [h.id for h in histories if not check_replay(workflow, h).safe] == []
    lines = export.read_text("utf-8").splitlines()
    for history, old in zip(histories, map(json.loads, lines), strict=True):
        assert {name: history.to_json()[name] for name in old} == old | {"version": 3}


def test_the_instances_of_format_1_go_on(tmp_path):
    with Runner({"orders": Orders()}, db=copy_of(1, tmp_path), clock="manual") as runner:
        assert runner.now() == 1_767_225_605_000
        assert runner.counts() == {
            "orders": {"cancelled": 1, "completed": 2, "failed": 2, "waiting": 3}
        }
        orders = runner.client("orders")
        orders.send_event("waiting", "approved")
        runner.advance(1_000)
        outputs = [orders.result(id).decode() for id in ("waiting", "retrying", "sleeping")]
    assert outputs == ["shipped clé", "shipped clé", "shipped desk"]


def test_the_outbox_of_format_2_is_delivered(tmp_path):
    with Runner({"shop": shop_2}, db=copy_of(2, tmp_path), clock="manual") as runner:
        client = runner.client("shop")
        waiting = ("cancelling-1", "joining", "watching")
        assert [client.status(id).state for id in waiting] == ["waiting"] * 3
        client.send_event("stranger", "go", b"polled")
        runner.advance(10_000)
        assert client.status("cancelling-1").state == "cancelled"
        assert client.status("joining").output.endswith(b"['joining-1', 'joining-2'] b'late'")
        assert client.status("watching").output == b"polled"


def test_the_instances_of_format_2_go_on(tmp_path):
    with Runner({"shop": shop_2}, db=copy_of(2, tmp_path), clock="manual") as runner:
        assert runner.now() == 1_767_225_605_001
        client = runner.client("shop")
        runner.advance(10_000)
        client.send_event("restarted", "go", b"once more")
        for id in ("deciding", "retrying"):
            client.send_event(id, "approved")
            client.send_event(f"{id}-2", "go", b"sent")
            output = f"[2026, True, 4, True] ['a', 'é'] {[f'{id}-1', f'{id}-2']} b'sent'"
            assert client.status(id).output == output.encode()
        assert client.status("restarted").output == b"once more"
        assert client.status("crashing").output == b"healed"
        for id, state in [("failing", "failed"), ("cancelling", "cancelled")]:
            history = runner.history("shop", id)
            undos = [(p.undoes, p.state) for p in history.positions if p.kind == "undo"]
            assert (history.instance.state, undos) == (state, [(6, "done"), (5, "done")])


def test_the_instances_of_format_3_go_on(tmp_path):
    db, env = copy_of(3, tmp_path), {"shop": {"BANK": "up"}}
    with Runner({"shop": shop_3}, db=db, clock="manual", env=env) as runner:
        client = runner.client("shop")
        client.send_event("restarted", "go", "a repeat", key="invoice-1")
        client.send_event("restarted", "go", "new")
        runner.advance(10_000)
        assert client.result("restarted") == b"new"
        assert client.progress("restarted") == b'{"round":1}'
        assert client.result("told") == "5 é b'sent'".encode()
        for id, ending in {"held": ("failed", "rejected"), "cleaning": ("cancelled", None)}.items():
            history = runner.history("shop", id)
            assert (history.instance.state, history.error) == ending
            assert [(p.kind, p.state) for p in history.positions[-2:]] == [
                ("sleep", "done"),
                ("undo", "done"),
            ]
