"""A journal whose changes gather until the next commit, so that a step costs one durable write."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import TypeAlias

from wkflow_runner._engine.records import Crash, Failure, Position
from wkflow_runner._instance.records import OutboxMessage
from wkflow_runner._records import rows
from wkflow_runner._records.rows import Cells

Change: TypeAlias = tuple[str, Cells]
"""The name of one of `STATEMENTS`, and its parameters after the instance's key."""

_SAME_POSITION = ", ".join(f"{name} = excluded.{name}" for name in rows.POSITION)
STATEMENTS = {
    # Unlike a REPLACE, this leaves the index alone, so a step's ending writes one page and not two.
    "position": rows.insert("positions", ("instance", "position", *rows.POSITION))
    + f" ON CONFLICT (instance, position) DO UPDATE SET {_SAME_POSITION}",
    "failure": rows.insert("failures", ("instance", "position", *rows.FAILURE)),
    "taken": "UPDATE wkflow_events SET taken_by = ?2 WHERE instance = ?1 AND key = ?3",
    "value": "INSERT OR REPLACE INTO wkflow_values VALUES (?, ?, ?)",
    # A message outlives its instance, so it has no use for the key.
    "message": rows.insert("outbox", rows.MESSAGE).replace("(?,", "(?2,"),
}


class GatheringJournal(ABC):
    positions: list[Position]

    def __init__(self, id: str, run_id: str) -> None:
        self.id = id
        self.run_id = run_id
        self.changes: list[Change] = []
        self._last_taken: dict[str, int] = {}  # The database may not know of these yet.

    @abstractmethod
    def untaken_events(self, after: Mapping[str, int]) -> list[tuple[int, str]]:
        """For each name, the oldest untaken event with a higher key than the one given."""

    @abstractmethod
    def payload(self, key: int) -> bytes: ...

    def put(self, index: int, position: Position, failure: Failure | None = None) -> None:
        self.positions[index : index + 1] = (position,)
        self.changes.append(("position", (index, *rows.position_cells(position))))
        if failure is not None:
            self.changes.append(("failure", (index, *rows.failure_cells(failure))))

    def oldest_events(self, names: Collection[str]) -> list[tuple[int, str]]:
        return sorted(self.untaken_events({name: self._last_taken.get(name, 0) for name in names}))

    def take_event(self, key: int, name: str, index: int) -> bytes:
        payload = self.payload(key)
        self._last_taken[name] = key
        self.changes.append(("taken", (index, key)))
        return payload

    def set_progress(self, progress: bytes) -> None:
        earlier = (change for change in self.changes if change[0] != "value")
        self.changes = [*earlier, ("value", ("progress", progress))]

    def add_message(self, message: OutboxMessage) -> None:
        self.changes.append(("message", rows.message_cells(message)))

    def add_crash(self, crash: Crash) -> None:
        self.changes.append(("failure", (None, *rows.crash_cells(crash))))
