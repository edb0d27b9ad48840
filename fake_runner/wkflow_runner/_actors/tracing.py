"""Deciding whether to trace. Only a program that has set up OpenTelemetry loads `spans`."""

from __future__ import annotations

import sys

from wkflow._core.address import Address
from wkflow_runner._instance.records import Parent, Row
from wkflow_runner._instance.seams import Host, Journal, Store


class TracedStore:
    """A `Store` that makes a span of what is written to it. A replay writes nothing."""

    def __init__(self, store: Store, host: Host) -> None:
        self._store = store
        self._host = host
        self.find = store.find
        self.add_event = store.add_event
        self.has_event = store.has_event
        self.reschedule = store.reschedule
        self.delete = store.delete

    def create(
        self, address: Address, run_id: str, input: bytes, parent: Parent | None, now: int
    ) -> None:
        self._store.create(address, run_id, input, parent, now)
        if _is_tracing():
            from wkflow_runner._actors.spans import Trace

            Trace(address, run_id, self._host.now).started()

    def open(self, row: Row) -> Journal:
        journal = self._store.open(row)
        if not _is_tracing():
            return journal
        from wkflow_runner._actors.spans import Trace, TracedJournal

        return TracedJournal(journal, row, Trace(row.address, row.first_run_id, self._host.now))


def _is_tracing() -> bool:
    """Whoever sets a tracer provider has imported the API, so there is no need to import it."""
    api = sys.modules.get("opentelemetry.trace")
    try:
        return api is not None and not isinstance(
            api.get_tracer_provider(), (api.ProxyTracerProvider, api.NoOpTracerProvider)
        )
    except AttributeError:  # Another thread is still importing it.
        return False
