"""An instance's record as an OpenTelemetry trace.

The trace's id is the instance's first run id, so any process can add to it. No span stays open
between runs: a sleep or a wait becomes one when it has ended.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from opentelemetry import context, trace
from opentelemetry.trace import Link, Span, SpanContext, StatusCode, TraceFlags

from wkflow._core.address import Address
from wkflow_runner._engine.records import FINISHED, Crash, Failure, Position, Standing
from wkflow_runner._instance.records import ActiveRun, Row
from wkflow_runner._instance.seams import Journal

_WAITS = ("sleep", "event", "any", "join")
_MAX_ERROR_CHARACTERS = 2_000


class Trace:
    def __init__(self, address: Address, first_run_id: str, now: Callable[[], int]) -> None:
        self._address = address
        self._root = trace.set_span_in_context(trace.NonRecordingSpan(_root_of(first_run_id)))
        self._now = now
        self._tracer = trace.get_tracer("wkflow")

    def started(self) -> None:
        """Link the instance both ways with whoever starts it, such as its parent's step."""
        starter = trace.get_current_span()
        links = [Link(starter.get_span_context())] if starter.get_span_context().is_valid else []
        span = self.span(f"start {self._address.class_name}", links=links)
        if starter.is_recording():
            starter.add_link(span.get_span_context())
        span.end()

    def span(
        self, name: str, since: int | None = None, links: Sequence[Link] = (), **attributes: Any
    ) -> Span:
        attributes |= {"class": self._address.class_name, "id": self._address.id}
        return self._tracer.start_span(
            name,
            self._root,
            attributes={f"wkflow.{key}": value for key, value in attributes.items()},
            links=links,
            start_time=None if since is None else max(self._real_ns(since), 1),
        )

    def _real_ns(self, moment: int) -> int:
        """A step's own spans are in real time, so a manual clock's present counts as now."""
        return time.time_ns() - (self._now() - moment) * 1_000_000


class TracedJournal:
    """A `Journal` whose spans end only with a commit, so that a run that is lost repeats none."""

    def __init__(self, journal: Journal, row: Row, run: ActiveRun, trace: Trace) -> None:
        self._run = run
        self._journal = journal
        self._row = row
        self._trace = trace
        self._attempts: dict[int, tuple[Span, context.Context]] = {}
        self._uncommitted: list[tuple[Span, int]] = []
        self.id, self.run_id = journal.id, journal.run_id
        self.oldest_events = journal.oldest_events
        self.take_event = journal.take_event
        self.set_progress = journal.set_progress
        self.has_event = journal.has_event
        self.add_message = journal.add_message
        self.cancel_children = journal.cancel_children

    @property
    def input(self) -> bytes:
        return self._journal.input

    @property
    def positions(self) -> Sequence[Position]:
        return self._journal.positions

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        self._journal.put(index, position, failure)
        if position.kind in _WAITS:
            if not position.is_pending:
                self._end_wait(index, position, position.state)
        elif index in self._attempts:
            span, outer = self._attempts.pop(index)
            # Not `detach`: an attempt that was interrupted ends in another context than its own.
            context.attach(outer)
            self._end(span, failure)
        elif failure is not None:  # Its process died, and its span with it.
            self._end(self._attempt_span(index, position, failure.started_at), failure)

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        if not self._journal.commit_attempt(index, attempt):
            return False
        self._send()
        span = self._attempt_span(index, attempt)
        self._attempts[index] = (span, context.get_current())
        context.attach(trace.set_span_in_context(span))  # The step's function is called next.
        return True

    def commit_ending(self) -> None:
        try:
            self._journal.commit_ending()
        finally:
            self._send()  # If the commit failed, the journal makes it later.

    def add_crash(self, crash: Crash) -> None:
        self._journal.add_crash(crash)
        self._end(self._trace.span(f"crash {self._row.address.class_name}"), crash)

    def close(self, standing: Standing, now: int) -> None:
        row, positions = self._row, self.positions
        # A cancel that came during this run has made its own span.
        is_news = row.standing.state not in FINISHED and not self._run.was_cancelled
        if standing.state in FINISHED and is_news:
            if positions and positions[-1].is_pending and positions[-1].kind in _WAITS:
                self._end_wait(len(positions) - 1, positions[-1], standing.state)
            links = [Link(_root_of(row.parent.first_run_id))] if row.parent else []
            name = f"end {row.address.class_name}"
            span = self._trace.span(name, links=links, state=standing.state)
            if standing.error is not None:
                span.set_status(StatusCode.ERROR, standing.error[:_MAX_ERROR_CHARACTERS])
            self._end(span)
        self._journal.close(standing, now)
        self._send()

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        self._end(self._trace.span(f"restart {self._row.address.class_name}"))
        self._journal.restart(run_id, input, now)
        self._send()

    def _attempt_span(self, index: int, position: Position, since: int | None = None) -> Span:
        name, key = f"{position.kind} {position.name}", f"{self.run_id}-{index}"
        return self._trace.span(name, since, position=index, attempt=position.attempts, key=key)

    def _end_wait(self, index: int, wait: Position, state: str) -> None:
        # A join is named after one child, and a span's name should be shared by many.
        what = "children" if wait.kind == "join" else wait.name.replace("\n", ", ")
        name = f"{'sleep' if wait.kind == 'sleep' else 'wait'} {what}"
        self._end(self._trace.span(name, wait.reached_at, position=index, state=state))

    def _end(self, span: Span, failure: Failure | Crash | None = None) -> None:
        if failure is not None:
            error = failure.error[:_MAX_ERROR_CHARACTERS]
            span.set_status(StatusCode.ERROR, error)
            if failure.error_type and failure.traceback:
                exception = {
                    "exception.type": failure.error_type,
                    "exception.message": error,
                    "exception.stacktrace": failure.traceback,
                }
                span.add_event("exception", exception)
        self._uncommitted.append((span, time.time_ns()))

    def _send(self) -> None:
        for span, ended_at in self._uncommitted:
            span.end(ended_at)
        self._uncommitted.clear()


def _root_of(first_run_id: str) -> SpanContext:
    """The parent of an instance's spans. The API cannot give a span an id, so it is never sent."""
    trace_id = int(first_run_id, 16)
    return SpanContext(trace_id, trace_id >> 64, True, TraceFlags(TraceFlags.SAMPLED))
