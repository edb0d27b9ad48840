"""What format 2 has written must open in every later release. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from fake_runner.tests.flows import as_exported_before
from fake_runner.tests.kit.format_2.shop import shop
from wkflow_runner import Archive, Runner, check_replay, read_histories

FORMAT_2 = Path(__file__).with_name("format_2")


@pytest.fixture
def db(tmp_path):
    return shutil.copy(FORMAT_2 / "runner.db", tmp_path)


def test_the_database_and_its_export_hold_the_same_histories(db):
    histories = read_histories(FORMAT_2 / "histories.jsonl")
    with Archive(db) as archive:
        assert as_exported_before(archive.histories()) == histories
    assert [h.id for h in histories if not check_replay(shop, h).safe] == []
    lines = (FORMAT_2 / "histories.jsonl").read_text(encoding="utf-8").splitlines()
    for history, old in zip(histories, map(json.loads, lines), strict=True):
        assert {name: history.to_json()[name] for name in old} == old | {"version": 3}
    kinds = {position.kind for history in histories for position in history.positions}
    assert kinds > {"map", "item", "undo", "any", "child", "join", "cancel", "value", "patch"}


def test_its_outbox_is_delivered(db):
    with Runner({"shop": shop}, db=db, clock="manual") as runner:
        client = runner.client("shop")
        waiting = ("cancelling-1", "joining", "watching")
        assert [client.status(id).state for id in waiting] == ["waiting"] * 3
        client.send_event("stranger", "go", b"polled")
        runner.advance(10_000)
        assert client.status("cancelling-1").state == "cancelled"
        assert client.status("joining").output.endswith(b"['joining-1', 'joining-2'] b'late'")
        assert client.status("watching").output == b"polled"


def test_its_unfinished_instances_go_on(db):
    with Runner({"shop": shop}, db=db, clock="manual") as runner:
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
