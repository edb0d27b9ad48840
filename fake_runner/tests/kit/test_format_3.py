"""What format 3 has written must open in every later release. Never regenerate these files."""

import json
import shutil
from pathlib import Path

from fake_runner.tests.kit.format_3.shop import shop
from wkflow_runner import Archive, Runner, read_histories

FORMAT_3 = Path(__file__).with_name("format_3")


def test_the_database_and_its_export_hold_the_same_histories(tmp_path):
    histories = read_histories(FORMAT_3 / "histories.jsonl")
    with Archive(shutil.copy(FORMAT_3 / "runner.db", tmp_path)) as archive:
        assert list(archive.histories()) == histories
    lines = (FORMAT_3 / "histories.jsonl").read_text(encoding="utf-8").splitlines()
    assert [history.to_json() for history in histories] == list(map(json.loads, lines))


def test_its_instances_go_on(tmp_path):
    db, env = shutil.copy(FORMAT_3 / "runner.db", tmp_path), {"shop": {"BANK": "up"}}
    with Runner({"shop": shop}, db=db, clock="manual", env=env) as runner:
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
