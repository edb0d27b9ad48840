"""What the first release wrote must open in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from fake_runner.tests.flows import as_exported_before
from wkflow_runner import Archive, Runner, check_replay, read_histories
from wkflow_runner.orders import Orders

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def db(tmp_path):
    return shutil.copy(FORMAT_1 / "runner.db", tmp_path)


def test_the_database_and_its_export_hold_the_same_histories(db):
    histories = read_histories(FORMAT_1 / "histories.jsonl")
    with Archive(db) as archive:
        assert as_exported_before(archive.histories()) == histories
    assert [check_replay(Orders(), history).safe for history in histories] == [True] * 8
    lines = (FORMAT_1 / "histories.jsonl").read_text().splitlines()
    for history, old in zip(histories, map(json.loads, lines), strict=True):
        assert {name: history.to_json()[name] for name in old} == old | {"version": 3}


def test_its_unfinished_instances_go_on(db):
    with Runner({"orders": Orders()}, db=db, clock="manual") as runner:
        assert runner.now() == 1_767_225_605_000
        assert runner.counts() == {
            "orders": {"cancelled": 1, "completed": 2, "failed": 2, "waiting": 3}
        }
        orders = runner.client("orders")
        orders.send_event("waiting", "approved")
        runner.advance(1_000)
        outputs = [orders.result(id).decode() for id in ("waiting", "retrying", "sleeping")]
    assert outputs == ["shipped clé", "shipped clé", "shipped desk"]
