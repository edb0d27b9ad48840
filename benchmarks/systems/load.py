"""The one load that every system is put under.

A system's program is ``python -m benchmarks.systems.NAME SETTING FOLDER SECONDS STEPS MEASURE...``,
and prints a JSON object of the measures that it has.
"""

from __future__ import annotations

import json
import statistics
import sys
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import expect, seconds_of

AT_ONCE = 16
_CHILDREN = 1_000

SERIAL_RATE = "Orders/s, one at a time"
SERIAL_TIME = "ms an order, one at a time"
CONCURRENT_RATE = f"Orders/s, {AT_ONCE} at a time"
CONCURRENT_TIME = f"ms an order, {AT_ONCE} at a time"
STEP_RATE = "Steps/s in one workflow"
CHILD_RATE = "Children/s, joined by one parent"
REPLAY_TIME = "µs a replayed step"
MEMORY = "Peak memory, MiB"


@dataclass(frozen=True)
class System:
    order: Callable[[str, str, str], str]
    """Takes an id, an item and an approver through an order, and gives its result."""
    steps: Callable[[str, int], str] | None = None
    """Runs a workflow of that many durable steps, and gives the last one's result."""
    others: Mapping[str, Callable[[int], float]] = field(default_factory=dict)
    """Measures that the system takes itself, given a number of steps."""
    children: Callable[[str, int], int] | None = None
    """Runs a parent that starts that many children of one step, and counts their results."""


def main(open_system: Callable[[str, Path], AbstractContextManager[System]]) -> None:
    setting, folder, seconds, steps, *wanted = sys.argv[1:]
    with open_system(setting, Path(folder)) as system:
        found = _measure(system, float(seconds), int(steps), set(wanted))
    print(json.dumps(found))


def new_id() -> str:
    return uuid.uuid4().hex


def _measure(system: System, seconds: float, steps: int, wanted: set[str]) -> dict[str, float]:
    found = {name: take(steps) for name, take in system.others.items() if name in wanted}
    for at_once, rate, median in (
        (1, SERIAL_RATE, SERIAL_TIME),
        (AT_ONCE, CONCURRENT_RATE, CONCURRENT_TIME),
    ):
        if wanted & {rate, median}:
            _orders(system, at_once, seconds / 3)  # Warm-up.
            found[rate], found[median] = _orders(system, at_once, seconds)
    if STEP_RATE in wanted and (run := system.steps):
        run(new_id(), 1 + steps // 20)  # Warm-up.
        took = seconds_of(lambda: expect(run(new_id(), steps), f"result {steps - 1}"))
        found[STEP_RATE] = steps / took
    if CHILD_RATE in wanted and (join := system.children):
        count = min(steps, _CHILDREN)
        join(new_id(), 1 + count // 20)  # Warm-up.
        found[CHILD_RATE] = count / seconds_of(lambda: expect(join(new_id(), count), count))
    return found


def _orders(system: System, at_once: int, seconds: float) -> tuple[float, float]:
    """Orders a second, and the median milliseconds of one."""
    began = time.perf_counter()

    def one() -> None:
        expect(system.order(new_id(), "tea", "ada"), "reserved tea for ada")

    def customer() -> tuple[list[float], float]:
        times = [seconds_of(one)]
        while (elapsed := time.perf_counter() - began) < seconds:
            times.append(seconds_of(one))
        return times, elapsed

    with ThreadPoolExecutor(at_once) as threads:
        customers = [threads.submit(customer) for _ in range(at_once)]
        found = [customer.result() for customer in customers]
    # A customer is timed from the common start, since its thread may have waited to begin.
    # It is timed to its own end, so that a slow last order lowers no other customer's rate.
    rate = sum(len(times) / elapsed for times, elapsed in found)
    return rate, statistics.median(one for times, _ in found for one in times) * 1000
