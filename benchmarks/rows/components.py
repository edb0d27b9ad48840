"""What serving components costs: a start with a large one, and many waiting actors."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks import usage
from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.serving import order_component, serve
from benchmarks.stage import TINY, Stage
from benchmarks.systems.load import MEMORY
from benchmarks.timing import expect
from examples.actors.build import build, example
from wkflow import CallError, Request
from wkflow_runner import Component, Runner

_START_TIME = "ms until the runner listens"
_IDLE_CPU = "ms of CPU a second while idle"
_CUT_TIME = "ms of CPU until 50 ms of fuel is used"

_NONE, _LARGE = "with no component", "with a 20 MB component in the cache"
_WAITING = "10,000 waiting actors"

_LOOPS = {
    "an empty loop": "for (;;);",
    "JSON": "for (let n = 0; ; n++) JSON.parse(JSON.stringify({n, a: [1, 'two', 3.5]}))",
    "sorting": "for (;;) Array.from({length: 500}, (_, i) => (i * 7919) % 503).sort()",
    "filling memory": "const bytes = new Uint8Array(1 << 20); for (;;) bytes.fill(1)",
}
_OPEN_FILES = 1024
_NO_CPU_MS = 0.1


def _starts(stage: Stage) -> Iterator[Sample]:
    large = f"x={example('orders' if stage.sizes is TINY else 'python')}"
    with serve(large):  # The first start compiles it.
        pass
    for subject, classes in ((_NONE, []), (_LARGE, [large])):
        began = time.perf_counter()
        with serve(*classes):
            yield Sample(_START_TIME, subject, (time.perf_counter() - began) * 1000)


def _waiting(stage: Stage) -> Iterator[Sample]:
    ids = [str(number) for number in range(stage.sizes.instances // 10)]
    order = f"order={order_component()}"
    with serve(order):  # Compiling takes memory that serving does not.
        pass
    with serve(order, open_files=_OPEN_FILES) as server, server.client("order") as orders:

        def begin(id: str) -> None:
            orders.start(id, "tea")
            expect(orders.wait(id, event="approved").state, "waiting")

        with ThreadPoolExecutor(2) as customers:
            list(customers.map(begin, ids))
        yield Sample(_IDLE_CPU, _WAITING, usage.idle_cpu(server.pid, stage.sizes.seconds))
        orders.send_event(ids[0], "approved", "ada")
        expect(orders.result(ids[0]), b"reserved tea for ada")
        yield Sample(MEMORY, _WAITING, usage.peak_mib(server.pid))


def _cuts(stage: Stage) -> Iterator[Sample]:
    probe = Component(build("javascript", "fake_runner/tests/wasm/probe"))
    logging.getLogger("wkflow_runner").addHandler(logging.NullHandler())  # Each cut is logged.
    with Runner({"probe": probe}, clock="manual") as runner:
        for subject, loop in _LOOPS.items():
            began, outcome = time.thread_time(), ""
            try:
                runner.call(Request("probe/a", "POST", "/", loop.encode(), time.monotonic() + 60))
            except CallError as error:
                outcome = error.detail
            yield Sample(_CUT_TIME, subject, (time.thread_time() - began) * 1000)
            expect(outcome, "the actor trapped: it used more than the limit of 50 ms of CPU")


def _start_checks(figures: Figures) -> Iterator[Check]:
    times = figures[_START_TIME]
    yield Check(f"A start {_LARGE}, over one with none", times[_LARGE] / times[_NONE], "at most", 3)


def _waiting_checks(figures: Figures) -> Iterator[Check]:
    yield Check(f"{_WAITING}: MiB", figures[MEMORY][_WAITING], "at most", 300)
    yield Check(f"{_WAITING}: {_IDLE_CPU}", figures[_IDLE_CPU][_WAITING], "at most", _NO_CPU_MS)


START = Row("A second start with a 20 MB component", (_starts,), (_START_TIME,), _start_checks)
FUEL = Row("The CPU time that 50 ms of fuel stands for", (_cuts,), (_CUT_TIME,), lambda _: ())
ACTORS = Row(
    "10,000 waiting actors, under a limit of 1,024 open files",
    (_waiting,),
    (_IDLE_CPU, MEMORY),
    _waiting_checks,
)
