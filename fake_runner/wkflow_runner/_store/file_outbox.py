"""The outbox in a file."""

from __future__ import annotations

from collections.abc import Sequence

from wkflow._core.address import Address
from wkflow_runner._instance.records import OutboxMessage
from wkflow_runner._records import rows
from wkflow_runner._records.store import Write
from wkflow_runner._store.contract import Due, Wake, ignore
from wkflow_runner._store.database import Database

_ADD = rows.insert("outbox", rows.MESSAGE)


class FileOutbox:
    def __init__(self, database: Database) -> None:
        self.on_added: Wake = ignore
        self.without_syncs = database.without_syncs
        self._database = database

    def due(self, until: int, limit: int) -> list[Due]:
        return self._database.read(
            """SELECT due_at, key, target FROM wkflow_outbox
            WHERE due_at <= ? ORDER BY due_at, key LIMIT ?""",
            (until, limit),
        )

    def next_due_at(self, after: int) -> int | None:
        sql = "SELECT min(due_at) FROM wkflow_outbox WHERE due_at > ?"
        due_at: int | None = self._database.read(sql, (after,))[0][0]
        return due_at

    def first_for(self, target: Address, limit: int) -> dict[int, OutboxMessage]:
        found = self._database.read(
            f"""SELECT key, {", ".join(rows.MESSAGE)} FROM wkflow_outbox
            WHERE target = ? ORDER BY due_at, key LIMIT ?""",
            (str(target), limit),
        )
        return {key: rows.message_of(cells) for key, *cells in found}

    def replace(self, keys: Sequence[int], new: Sequence[OutboxMessage]) -> None:
        writes: list[Write] = [("DELETE FROM wkflow_outbox WHERE key = ?", (key,)) for key in keys]
        writes += ((_ADD, rows.message_cells(message)) for message in new)
        self._database.commit(writes, sync=False)  # If it is lost, they are only delivered again.
        for message in new:
            self.on_added(message.target, message.due_at)
