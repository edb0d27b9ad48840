"""Deciding whether to trace. Only a program that has set up OpenTelemetry loads `spans`."""

from __future__ import annotations

import sys
from collections.abc import Callable

from wkflow_runner._instance.records import NO_RUN, ActiveRun, Row
from wkflow_runner._instance.seams import InstanceHost, Journal, Store


class TracedStore:
    """A `Store` that makes a span of what is written to it. A replay writes nothing."""

    def __init__(self, store: Store, host: InstanceHost) -> None:
        self._store = store
        self._host = host
        self.find = store.find
        self.add_event = store.add_event
        self.has_event = store.has_event
        self.has_key = store.has_key
        self.progress = store.progress
        self.page = store.page
        self.read_ahead = store.read_ahead
        self.reschedule = store.reschedule
        self.delete = store.delete

    def create(self, row: Row, input: bytes) -> None:
        self._store.create(row, input)
        trace_start(row, self._host.now)

    def open(self, row: Row, run: ActiveRun = NO_RUN) -> Journal:
        return traced(self._store.open(row, run), row, run, self._host.now)


def trace_start(row: Row, now: Callable[[], int]) -> None:
    if _is_tracing():
        from wkflow_runner._actors.spans import Trace

        Trace(row.address, row.run_id, now).started()


def traced(journal: Journal, row: Row, run: ActiveRun, now: Callable[[], int]) -> Journal:
    if not _is_tracing():
        return journal
    from wkflow_runner._actors.spans import Trace, TracedJournal

    return TracedJournal(journal, row, run, Trace(row.address, row.first_run_id, now))


def _is_tracing() -> bool:
    """Whoever sets a tracer provider has imported the API, so there is no need to import it."""
    api = sys.modules.get("opentelemetry.trace")
    try:
        return api is not None and not isinstance(
            api.get_tracer_provider(), (api.ProxyTracerProvider, api.NoOpTracerProvider)
        )
    except AttributeError:  # Another thread is still importing it.
        return False
