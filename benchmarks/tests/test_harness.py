"""The harness judges rightly and still runs. Nothing here asserts a speed, or needs the peers."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from benchmarks import report
from benchmarks.__main__ import measure
from benchmarks.figures import Check, Figures, Row, Sample, Series
from benchmarks.rows import ROWS
from benchmarks.stage import ROOT, TINY, Stage
from benchmarks.systems import contestants, load


def figures_of(*samples):
    figures = Figures()
    figures.add(Sample(measure, who.name, value) for measure, who, value in samples)
    return figures


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_a_shared_trial_runs_once_a_round_and_the_order_alternates():
    turns = []
    a, b = (lambda _, name=name: turns.append(name) or [] for name in "ab")
    measure([Row("", (a, b), (), list), Row("", (a,), (), list)], None, rounds=3)
    assert "".join(turns) == "abbaab"


def test_a_check_is_judged_by_the_median_of_each_rounds_ratio():
    ratio = Series((10, 90, 40)) / Series((10, 10, 20))
    assert report.checks(
        [Check("a", ratio, "at least", 3), Check("b", ratio, "at most", 2)]
    ).splitlines()[2:] == [
        "| a | at least 3 | 2 | 1 to 9 | **missed** |",
        "| b | at most 2 | 2 | 1 to 9 | met |",
    ]


def test_a_durable_row_takes_the_best_durable_peer_and_the_other_the_best_of_all():
    figures = figures_of(
        *((load.SERIAL_RATE, peer, 10) for peer in contestants.PEERS),
        *((load.CONCURRENT_RATE, peer, 21 + n) for n, peer in enumerate(contestants.PEERS)),
        (load.CONCURRENT_RATE, contestants.OVER_HTTP, 240),
        (load.SERIAL_RATE, contestants.IN_MEMORY, 2600),
    )
    assert [check.found.median for check in ROWS["http"].checks(figures)] == [10]
    assert [check.found.median for check in ROWS["in-process"].checks(figures)] == [100]


def test_a_wrong_result_is_not_counted():
    system = load.System(lambda id, item, approver: "nothing")
    with pytest.raises(RuntimeError, match="but got 'nothing'"):
        load._measure(system, 0.01, 1, {load.SERIAL_RATE})


def test_customers_that_get_no_turn_do_not_raise_the_rate(monkeypatch):
    clock = SimpleNamespace(now=0)

    def order(id, item, approver):
        clock.now += 1
        return "reserved tea for ada"

    monkeypatch.setattr(time, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(load, "ThreadPoolExecutor", lambda _: ThreadPoolExecutor(1))
    rate, _ = load._orders(load.System(order), at_once=16, seconds=10_000)
    assert rate == pytest.approx(1, rel=0.01)


@pytest.mark.release
@pytest.mark.parametrize("name", ROWS)
def test_our_side_of_each_row_gives_its_measures(name, tmp_path):
    row = ROWS[name]
    stage = Stage(tmp_path, TINY, frozenset(row.measures), tmp_path / "no-peers")
    ours = [trial for trial in row.trials if trial not in contestants.PEERS]
    assert {sample.measure for trial in ours for sample in trial(stage)} >= set(row.measures)


def test_a_component_is_not_credited_with_what_python_classes_do(tmp_path):
    stage = Stage(tmp_path, TINY, frozenset({load.STEP_RATE, load.CHILD_RATE}), tmp_path)
    assert len(contestants.IN_MEMORY(stage)) == 2
    assert contestants.COMPONENT(stage) == []


@pytest.mark.release
def test_the_command_runs_a_chosen_row():
    done = benchmarks("tasks", "--tiny", "--rounds=1")
    assert done.returncode == 0, done.stderr
    assert "| `AsyncClient`, 100 at a time |" in done.stdout


@pytest.mark.release
def test_missing_peers_are_named(tmp_path):
    done = benchmarks("replay", "--tiny", f"--peers={tmp_path / 'python'}")
    assert done.returncode == 2
    assert f"there is no {tmp_path / 'python'}; `nox -s bench`" in done.stderr
