"""A workflow that ``wkflow-runner build`` has made a component, on our host."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator

from benchmarks import usage
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.serving import serve
from benchmarks.stage import Stage
from benchmarks.systems.contestants import BUILT, BUILT_OVER_HTTP, PEERS
from benchmarks.systems.load import CONCURRENT_RATE, MEMORY, SERIAL_RATE
from benchmarks.timing import expect
from wkflow_runner import Component, Runner
from wkflow_runner._build import build_workflow
from wkflow_runner._wasm.limits import FUEL_PER_MS, IDLE_MS

COLD_CALL = "ms of CPU for a call to a component that is not in memory"
COLD_REPLAY = "µs of CPU a replayed step, in a component that is not in memory"
HOST_CALLS = "Calls to the host, the drops of handles included"
_ORDER, _WAITING = "a built order", "2,000 waiting built instances"
_GUEST = "the guest, by its fuel"
_WHOLE = "with our host and its SQLite, by the CPU clock"

_REPEATS = 9


def _cpu(stage: Stage) -> Iterator[Sample]:
    component = Component(build_workflow("benchmarks.workflows", "built"))
    with Runner({"built": component}, clock="manual") as runner:
        client, fuel = runner.client("built"), list[int]()
        runner.core.components.classes["built"].on_event = lambda id, kind, used: fuel.append(used)

        def cold_ms(work: Callable[[], object]) -> dict[str, float]:
            guest, whole = [], []
            for _ in range(_REPEATS):
                runner.advance(IDLE_MS)  # The host drops an idle instance.
                fuel.clear()
                began = time.process_time()
                work()
                whole.append((time.process_time() - began) * 1000)
                guest.append(sum(fuel) / FUEL_PER_MS)
            return {_GUEST: statistics.median(guest), _WHOLE: statistics.median(whole)}

        def replay_ms(count: int) -> dict[str, float]:
            id = str(count)

            def replay() -> None:
                client.send_event(id, "again")
                client.status(id)

            client.start(id, id)
            expect(client.wait(id, 600, event="again").positions, count + 1)
            taken = cold_ms(replay)
            expect(client.status(id).positions, count + 1 + _REPEATS)
            return taken

        count = stage.sizes.steps
        short, long = replay_ms(0), replay_ms(count)
        for subject, ms in cold_ms(lambda: client.status(str(count))).items():
            yield Sample(COLD_CALL, subject, ms)
            yield Sample(COLD_REPLAY, subject, (long[subject] - short[subject]) / count * 1000)


def _footprint(stage: Stage) -> Iterator[Sample]:
    file = build_workflow("benchmarks.workflows", "built")
    with Runner({"order": Component(file)}, clock="manual") as runner:
        orders = runner.client("order")
        orders.start("o", "tea")
        orders.send_event("o", "approved", "ada")
        expect(orders.result("o"), b"reserved tea for ada")
        yield Sample(HOST_CALLS, _ORDER, runner.core.components.classes["order"].host_calls)
    with serve(f"order={file}") as server, server.client("order") as orders:
        for id in map(str, range(stage.sizes.calls)):
            orders.start(id, "tea")
            expect(orders.wait(id, event="approved").state, "waiting")
        yield Sample(MEMORY, _WAITING, usage.peak_mib(server.pid))


def _footprint_checks(figures: Figures) -> Iterator[Check]:
    yield Check("Built: host calls for an order", figures[HOST_CALLS][_ORDER], "at most", 100)
    yield Check(f"{_WAITING}: MiB", figures[MEMORY][_WAITING], "at most", 500)


def _cpu_checks(figures: Figures) -> Iterator[Check]:
    yield Check("Built: ms of guest CPU for a cold call", figures[COLD_CALL][_GUEST], "at most", 5)
    yield Check(
        "Built: µs of guest CPU a replayed step", figures[COLD_REPLAY][_GUEST], "at most", 8
    )


def _order_checks(figures: Figures) -> Iterator[Check]:
    rates = [figures[SERIAL_RATE], figures[CONCURRENT_RATE]]
    peers = (rate[peer.name] for rate in rates for peer in PEERS)
    best = max(peers, key=lambda series: series.median)
    for where, contestant in (("in process", BUILT), ("over HTTP on files", BUILT_OVER_HTTP)):
        ours = max((rate[contestant.name] for rate in rates), key=lambda series: series.median)
        yield Check(
            f"Built: orders/s {where}, over the best peer's best", ours / best, "at least", 0.9
        )


ORDERS = Row(
    "Orders/s through a built component: in memory, and over HTTP on files with full sync",
    (BUILT, BUILT_OVER_HTTP, *PEERS),
    (SERIAL_RATE, CONCURRENT_RATE),
    _order_checks,
)
FOOTPRINT = Row(
    "A built component's calls to the host, and the memory of 2,000 waiting instances",
    (_footprint,),
    (HOST_CALLS, MEMORY),
    _footprint_checks,
)
CPU = Row(
    "A built component's CPU time: a cold call, and a replayed step",
    (_cpu,),
    (COLD_CALL, COLD_REPLAY),
    _cpu_checks,
)
