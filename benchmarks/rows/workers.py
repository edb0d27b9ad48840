"""Workers, each a process, behind the built gateway and keepers on our host."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

from benchmarks import usage
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.serving import Served, listening
from benchmarks.stage import Stage, StageError
from benchmarks.timing import expect
from wkflow_runner import Component, Runner
from wkflow_runner._build import build_gateway, build_keeper
from wkflow_runner._wasm.storage import Storage

RATE = "Instances/s, of four steps that wait 1 s, with --max-runs 4"
COST = "One more step on a worker costs"
_FLEETS = {"one worker": 1, "four workers": 4}
_CALLS, _WRITES = "calls to the keeper", "durable writes"

_CLASS = "work"
_ADMIN = {"WKFLOW_ADMIN_TOKEN": "admin"}
_RUNS_EACH = 4
_CALLS_BESIDE_STEPS = 3  # The start, the claim and the last commit.
_PATIENCE_S = 600


@contextmanager
def _cluster(stage: Stage, workflow: str, size: int) -> Iterator[tuple[Runner, list[Served]]]:
    """The host is this process."""
    keeper, db = build_keeper(), stage.new_folder() / "runner.db"
    settings = {**_ADMIN, "WKFLOW_TOKEN": "caller", "WKFLOW_CLASSES": _CLASS}
    with ExitStack() as stack:
        runner = Runner({_CLASS: Component(keeper)}, db=db, allow_outbound=["127.0.0.1"])
        url = stack.enter_context(runner).serve(front=Component(build_gateway(), env=settings)).url
        command = ("worker", f"{_CLASS}=benchmarks.workflows:{workflow}", f"--url={url}")
        workers = [
            stack.enter_context(listening(*command, f"--max-runs={_RUNS_EACH}", env=_ADMIN))
            for _ in range(size)
        ]
        urls = ",".join(worker.url for worker in workers)
        runner.core.add_class(_CLASS, Component(keeper, env={"WKFLOW_WORKER_URL": urls}))
        yield runner, workers


def _rate(stage: Stage) -> Iterator[Sample]:
    """It is timed until three quarters have ended, so that there is a backlog throughout."""
    step_s = min(stage.sizes.seconds, 1)
    for subject, size in _FLEETS.items():
        with _cluster(stage, "waits", size) as (runner, _):
            client, began = runner.client(_CLASS), runner.now()
            ids = [str(n) for n in range(size * _RUNS_EACH * max(round(4 * step_s), 1))]
            for id in ids:
                client.start(id, str(step_s))
            for id in ids:
                expect(client.result(id, timeout=_PATIENCE_S), b"waited")
            ends = sorted(runner.history(_CLASS, id).instance.updated_at for id in ids)
        count = len(ids) * 3 // 4
        yield Sample(RATE, subject, count / (ends[count - 1] - began) * 1000)


def _cost(stage: Stage) -> Iterator[Sample]:
    """A long run less a run of one step. Nothing polls meanwhile, since that would count."""
    with (
        _cluster(stage, "steps", 1) as (runner, [worker]),
        mock.patch.object(Storage, "flush", autospec=True, side_effect=Storage.flush) as flush,
    ):
        client, events = runner.client(_CLASS), list[str]()
        runner.core.components.classes[_CLASS].on_event = lambda id, kind, _: events.append(kind)

        def used() -> dict[str, float]:
            return {
                _CALLS: events.count("request"),
                _WRITES: flush.call_count,
                "ms of the worker's CPU": usage.cpu_ms(worker.pid),
                "ms of CPU in the gateway and the keeper": time.process_time() * 1000,
            }

        def cost(id: str, count: int) -> dict[str, float]:
            before, deadline = used(), time.monotonic() + _PATIENCE_S
            client.start(id, str(count))
            while used()[_CALLS] - before[_CALLS] < count + _CALLS_BESIDE_STEPS:
                if time.monotonic() > deadline:
                    raise StageError("the worker did not finish its run")
                time.sleep(0.1)
            expect(client.result(id), b"result %d" % (count - 1))
            after = used()
            return {name: after[name] - before[name] for name in before}

        count = stage.sizes.steps // 10
        cost("warm-up", count // 10 + 1)
        short, long = cost("short", 1), cost("long", 1 + count)
    yield from (Sample(COST, name, (long[name] - short[name]) / count) for name in long)


def _rate_checks(figures: Figures) -> Iterator[Check]:
    one, four = (figures[RATE][subject] for subject in _FLEETS)
    yield Check("Instances/s of four workers, over one", four / one, "at least", 3.5)


def _cost_checks(figures: Figures) -> Iterator[Check]:
    """A long run also renews its lease, and ends now and then to begin anew."""
    for name in (_CALLS, _WRITES):
        yield Check(f"A step on a worker: {name}", figures[COST][name], "at most", 1.05)


SCALING = Row("Four workers against one, with steps that wait", (_rate,), (RATE,), _rate_checks)
STEP_COST = Row(
    "A step on a worker: calls, durable writes and CPU", (_cost,), (COST,), _cost_checks
)
