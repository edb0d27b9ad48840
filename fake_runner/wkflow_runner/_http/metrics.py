"""What ``/metrics`` reports. No label holds an id or a step's name, whose number has no bound."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, zip_longest
from operator import is_not

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from wkflow import STATES
from wkflow_runner._engine.records import Position
from wkflow_runner._history.catalog import Catalog
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._instance.runs import RunHost

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800)


class RunMetrics:
    """A `RunObserver` that measures the runs of this process."""

    def __init__(self, runs: RunLimit) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        active = Gauge("wkflow_runs_active", "Runs under way", registry=registry)
        active.set_function(lambda: runs.active)
        waiting = Gauge("wkflow_runs_waiting", "Runs that wait for room", registry=registry)
        waiting.set_function(lambda: runs.waiting)
        self._attempts = Counter(
            "wkflow_step_attempts", "Attempts at steps", ["class", "outcome"], registry=registry
        )
        self._durations, self._delays = (
            Histogram(name, meaning, ["class"], buckets=_SECONDS, registry=registry)
            for name, meaning in (
                ("wkflow_step_duration_seconds", "How long an attempt at a step took"),
                ("wkflow_wake_delay_seconds", "How long after it was due a run began"),
            )
        )

    def watch(self, run: RunHost) -> Callable[[], None]:
        return partial(self._ran, run, run.host.now(), tuple(run.journal.positions))

    def _ran(self, run: RunHost, began_at: int, before: Sequence[Position]) -> None:
        class_name = run.row.address.class_name
        self._delays.labels(class_name).observe(max(began_at - run.row.standing.due_at, 0) / 1000)
        # A record may be very long, and few of its positions change in a run.
        after = run.journal.positions
        changed = compress(zip(before, after, strict=False), map(is_not, before, after))
        for old, new in (*changed, *zip_longest((), after[len(before) :])):
            if (ended := _ended_attempts(new) - _ended_attempts(old)) <= 0:
                continue
            succeeded = new.state == "done"
            self._attempts.labels(class_name, "succeeded").inc(succeeded)
            self._attempts.labels(class_name, "failed").inc(ended - succeeded)
            if new.attempted_at is not None and not (old and old.attempts == new.attempts):
                took_ms = (new.ended_at or run.host.now()) - new.attempted_at
                self._durations.labels(class_name).observe(max(took_ms, 0) / 1000)


def _ended_attempts(position: Position | None) -> int:
    """One that was interrupted ends, as a failure, in the run that finds it."""
    return position.attempts - (position.state == "running") if position else 0


class InstanceMetrics(Collector):
    """Counts instances at each scrape. A served class has every series, also when it is 0."""

    def __init__(self, catalog: Catalog, classes: Sequence[str]) -> None:
        self._catalog = catalog
        self._classes = classes

    def collect(self) -> Iterator[GaugeMetricFamily]:
        instances = GaugeMetricFamily("wkflow_instances", "Instances", labels=["class", "state"])
        held = GaugeMetricFamily("wkflow_held_instances", "Held instances", labels=["class"])
        counts = self._catalog.counts()
        for class_name in sorted({*self._classes, *counts}):
            of_class = counts.get(class_name, {})
            for state in STATES:
                instances.add_metric([class_name, state], of_class.get(state, 0))
            held.add_metric([class_name], of_class.get("held", 0))
        yield from (instances, held)
