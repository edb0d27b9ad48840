"""Deciding whether to trace. Only a program that has set up OpenTelemetry loads `spans`."""

from __future__ import annotations

import sys

from wkflow_runner._instance.records import NO_RUN, ActiveRun, Row
from wkflow_runner._instance.seams import Host, Journal, Store


class TracedStore:
    """A `Store` that makes a span of what is written to it. A replay writes nothing."""

    def __init__(self, store: Store, host: Host) -> None:
        self._store = store
        self._host = host
        self.find = store.find
        self.add_event = store.add_event
        self.has_event = store.has_event
        self.has_key = store.has_key
        self.progress = store.progress
        self.reschedule = store.reschedule
        self.delete = store.delete

    def create(self, row: Row, input: bytes) -> None:
        self._store.create(row, input)
        if _is_tracing():
            from wkflow_runner._actors.spans import Trace

            Trace(row.address, row.run_id, self._host.now).started()

    def open(self, row: Row, run: ActiveRun = NO_RUN) -> Journal:
        journal = self._store.open(row, run)
        if not _is_tracing():
            return journal
        from wkflow_runner._actors.spans import Trace, TracedJournal

        trace = Trace(row.address, row.first_run_id, self._host.now)
        return TracedJournal(journal, row, run, trace)


def _is_tracing() -> bool:
    """Whoever sets a tracer provider has imported the API, so there is no need to import it."""
    api = sys.modules.get("opentelemetry.trace")
    try:
        return api is not None and not isinstance(
            api.get_tracer_provider(), (api.ProxyTracerProvider, api.NoOpTracerProvider)
        )
    except AttributeError:  # Another thread is still importing it.
        return False
