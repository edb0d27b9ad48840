"""Samples of the comparisons of the two stores and of the two ways to run. They can fail."""

from collections import Counter

import pytest

from fake_runner.tests.differential.comparing import compare_live_runs, compare_stores
from wkflow_runner._records import rows, store
from wkflow_runner._store.memory_instance import MemoryInstance


def test_a_runner_in_memory_and_one_on_a_file_agree(tmp_path):
    tally = sum((compare_stores(seed, 250, tmp_path) for seed in range(12)), Counter())
    states = ("running", "waiting", "completed", "failed", "cancelled")
    slips = ("cut", "decline", "fail", "garble", "hang", "raise")
    after = ("map", "wait_any", "child", "join", "as_completed", "now", "random", "uuid", "patched")
    wanted = {f"status {state}" for state in states} | {f"attempts that {slip}" for slip in slips}
    wanted |= {"attempts of undo", *(f"attempts after {one}" for one in after)}
    wanted |= {"held", "progress", "attempts of gather", "attempts after guarded"}
    assert wanted - tally.keys() == set()


def test_a_runner_that_replays_and_one_that_keeps_its_runs_alive_agree(tmp_path):
    tally = sum((compare_live_runs(seed, 250, tmp_path) for seed in range(6)), Counter())
    assert tally["executions"] > 300


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        # It shows only once the file is reopened.
        (rows, "position_cells", lambda position: (*position[:10], None)),
        (store.SqlJournal, "add_crash", lambda *_: None),  # It shows only in a history.
        (MemoryInstance, "add_message", lambda *_: None),
    ],
)
def test_a_fault_in_one_store_is_found(owner, name, fault, monkeypatch, tmp_path):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=r"^seed \d+, operation \d+"):
        for seed in range(12):
            compare_stores(seed, 250, tmp_path)
