"""A run's record, as a worker has it under a lease."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from wkflow._core.call import CallError
from wkflow_runner._engine.records import Failure, Position, Standing
from wkflow_runner._instance.records import Row
from wkflow_runner._records import rows, workers
from wkflow_runner._records.journal import Change, GatheringJournal
from wkflow_runner._records.parts import PART_BYTES
from wkflow_runner._worker.keepers import Keepers

_BYTES_FOR_A_CHANGE = 4_096
"""So a commit has some 250 changes at most. A keeper has the CPU time for about 2,000."""
_NAMES_IN_A_QUESTION = 1_000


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
        self._unsent: deque[list[Change]] = deque()
        """Groups of changes. Each is committed whole, such as a wait with the event it took."""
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
                self._commit()

    def untaken_events(self, after: Mapping[str, int]) -> list[tuple[int, str]]:
        names, found = list(after.items()), []
        for first in range(0, len(names), _NAMES_IN_A_QUESTION):
            found += self._ask("events", *names[first : first + _NAMES_IN_A_QUESTION])
        return [(key, name) for key, name in found]

    def has_event(self, name: str) -> bool:
        return bool(self._ask("has-event", name))

    def payload(self, key: int) -> bytes:
        payload: bytes | None = self._ask("payload", key)
        if payload is None:
            raise LeaseLost
        return payload

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        super().put(index, position, failure)
        self._end_group()

    def set_progress(self, progress: bytes) -> None:
        super().set_progress(progress)
        self._end_group()

    def cancel_children(self, now: int) -> None:
        """The keeper does that, when the run ends."""

    def commit_attempt(self, index: int, attempt: Position) -> bool:
        if self._has_lapsed or self._now() > self._expires_at:
            return False
        put = ("position", (index, *rows.position_cells(attempt)))
        self._end_group()
        if self._commit(attempt=put) == workers.ATTEMPT_REFUSED:
            return False
        if self._now() > self._expires_at:  # This process was paused before it saw the answer.
            raise LeaseLost
        self.positions[index : index + 1] = (attempt,)
        return True

    def commit_ending(self) -> None:
        """It goes with the next commit."""

    def close(self, standing: Standing, now: int) -> None:
        self._end_group()
        self._commit(outcome=rows.standing_cells(standing))

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        """The keeper chooses the run id."""
        self._end_group()
        self._commit(outcome=input)

    def _end_group(self) -> None:
        self._unsent.append(self.changes)
        self.changes = []

    def _commit(self, attempt: Change | None = None, outcome: object = None) -> str:
        """In several calls, if one would be too much for a keeper's memory or CPU time."""
        with self._committing:
            changes, size = list[Change](), 0
            for _ in range(len(self._unsent)):
                group = self._unsent.popleft()
                changes += group
                size += sum(map(_size_of, group))
                if size > PART_BYTES:
                    self._commit_once(changes, None, None)
                    changes, size = [], 0
            return self._commit_once(changes, attempt, outcome)

    def _commit_once(self, changes: list[Change], attempt: Change | None, outcome: object) -> str:
        self._commits += 1
        values = (self._token, self._commits, changes, attempt, outcome)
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


def _size_of(change: Change) -> int:
    return _BYTES_FOR_A_CHANGE + sum(len(c) for c in change[1] if isinstance(c, bytes | str))
