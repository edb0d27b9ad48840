"""A run's record, as a worker has it under a lease."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from wkflow._core.call import CallError
from wkflow_runner._engine.records import Position, Standing
from wkflow_runner._instance.records import Row
from wkflow_runner._records import rows, workers
from wkflow_runner._records.journal import Change, GatheringJournal
from wkflow_runner._records.parts import PART_BYTES
from wkflow_runner._worker.keepers import Keepers


class LeaseLost(Exception):
    """The run is another worker's by now, or may be."""


class WorkerJournal(GatheringJournal):
    """A step costs one call: its ending goes with the next attempt, renewal or end of the run."""

    def __init__(
        self,
        keepers: Keepers,
        row: Row,
        input: bytes,
        token: str,
        lease_ms: int,
        now: Callable[[], int],
    ) -> None:
        super().__init__(row.address.id, row.run_id)
        self.input = input
        self.positions = []
        self._keepers = keepers
        self._row = row
        self._token = token
        self._lease_ms = lease_ms
        self._now = now
        self._expires_at = now() + lease_ms
        self._has_lapsed = False
        self._commits = 0
        self._payload_bytes = 0
        self._endings: deque[list[Change]] = deque()
        self._committing = threading.Lock()

    def read_positions(self, first_page: Sequence[Any]) -> None:
        page = first_page
        while page:
            self.positions += (rows.position_of(cells[1:]) for cells in page)
            is_whole = len(self.positions) >= self._row.positions
            page = () if is_whole else self._ask("positions", len(self.positions) - 1)

    def renew_until(self, ended: threading.Event) -> None:
        """On a thread of its own. If this fails, the run finds out at its next commit."""
        with suppress(LeaseLost, CallError):
            while not ended.wait(self._lease_ms / 3_000):
                self._commit([])

    def untaken_events(self, after: Mapping[str, int]) -> list[tuple[int, str]]:
        return [(key, name) for key, name in self._ask("events", *after.items())]

    def has_event(self, name: str) -> bool:
        return bool(self._ask("has-event", name))

    def payload(self, key: int) -> bytes:
        self._commit_large_payloads()
        payload: bytes | None = self._ask("payload", key)
        if payload is None:
            raise LeaseLost
        self._payload_bytes += len(payload)
        return payload

    def cancel_children(self, now: int) -> None:
        """The keeper does that, when the run ends."""

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        if self._has_lapsed or self._now() > self._expires_at:
            return False
        put = ("position", (index, *rows.position_cells(attempt)))
        if self._commit(self._take_changes(), attempt=put) == workers.ATTEMPT_REFUSED:
            return False
        if self._now() > self._expires_at:  # This process was paused before it saw the answer.
            raise LeaseLost
        self.positions[index : index + 1] = (attempt,)
        return True

    def commit_ending(self) -> None:
        changes = self._take_changes()
        self._endings.append(changes)
        cells = (cell for _, cells in changes for cell in cells if isinstance(cell, bytes | str))
        if sum(map(len, cells)) > PART_BYTES:  # A keeper has no memory for many such at once.
            self._commit([])

    def close(self, standing: Standing, now: int) -> None:
        self._commit_large_payloads()
        self._commit(self._take_changes(), outcome=rows.standing_cells(standing))

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        """The keeper chooses the run id."""
        self._commit_large_payloads()
        self._commit(self._take_changes(), outcome=input)

    def _commit_large_payloads(self) -> None:
        """They must not pile up, or go with an output: a keeper could never take that commit."""
        if self._payload_bytes > PART_BYTES:
            self._commit(self._take_changes())

    def _take_changes(self) -> list[Change]:
        changes, self.changes, self._payload_bytes = self.changes, [], 0
        return changes

    def _commit(
        self, changes: list[Change], attempt: Change | None = None, outcome: object = None
    ) -> str:
        with self._committing:
            earlier = [one for _ in range(len(self._endings)) for one in self._endings.popleft()]
            self._commits += 1
            values = (self._token, self._commits, earlier + changes, attempt, outcome)
            try:
                return str(self._keepers.insist(self._row.address, partial(self._send, *values)))
            except (LeaseLost, CallError):
                self._token = ""  # What was taken is gone, so nothing later may be committed.
                raise

    def _send(self, *values: object) -> object:
        sent_at = self._now()
        answer = self._keepers.ask(self._row.address, "commit", *values)
        if answer == workers.LEASE_LOST:
            raise LeaseLost
        self._has_lapsed |= sent_at > self._expires_at
        self._expires_at = sent_at + self._lease_ms
        return answer

    def _ask(self, question: str, *values: object) -> Any:
        address = self._row.address
        return self._keepers.insist(address, partial(self._keepers.ask, address, question, *values))
