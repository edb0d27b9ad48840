"""The errands in a file."""

from __future__ import annotations

from collections.abc import Sequence

from wkflow._core.address import Address
from wkflow_runner._instance.records import Errand
from wkflow_runner._store.contract import Due, Waiting, Wake, ignore
from wkflow_runner._store.database import Database, Write


class FileErrands:
    def __init__(self, database: Database) -> None:
        self.on_added: Wake = ignore
        self._database = database

    def due(self, until: int, limit: int) -> list[Due]:
        return self._database.read(
            """SELECT due_at, key, target FROM errands
            WHERE due_at <= ? ORDER BY due_at, key LIMIT ?""",
            (until, limit),
        )

    def next_due_at(self, after: int) -> int | None:
        rows = self._database.read("SELECT min(due_at) FROM errands WHERE due_at > ?", (after,))
        due_at: int | None = rows[0][0]
        return due_at

    def first_for(self, target: Address, limit: int) -> dict[int, Waiting]:
        rows = self._database.read(
            """SELECT key, tries, due_at, action, event, payload, parent FROM errands
            WHERE target = ? ORDER BY due_at, key LIMIT ?""",
            (str(target), limit),
        )
        return {
            key: Waiting(
                Errand(action, target, event, payload, parent and Address.split(parent)),
                tries,
                due_at,
            )
            for key, tries, due_at, action, event, payload, parent in rows
        }

    def replace(self, keys: Sequence[int], new: Sequence[Waiting]) -> None:
        removals: list[Write] = [("DELETE FROM errands WHERE key = ?", (key,)) for key in keys]
        # If this is lost, the errands are only carried out again.
        self._database.commit([*removals, *map(errand_write, new)], sync=False)
        self.announce(new)

    def announce(self, committed: Sequence[Waiting]) -> None:
        for waiting in committed:
            self.on_added(waiting.errand.target, waiting.due_at)


def errand_write(waiting: Waiting) -> Write:
    (action, target, event, payload, parent), tries, due_at = waiting
    values = (str(target), due_at, tries, action, event, parent and str(parent), payload)
    return "INSERT INTO errands VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values
