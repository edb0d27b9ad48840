"""The store of a runner with a file."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from wkflow._core.address import Address
from wkflow_runner._errors import DatabaseError
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._instance.records import OutboxMessage, Row
from wkflow_runner._log import log
from wkflow_runner._records import rows
from wkflow_runner._records.journal import Change
from wkflow_runner._records.reading import LARGE_PAGES
from wkflow_runner._records.store import (
    ADD_EVENT,
    ADD_INSTANCE,
    CANCELS,
    SqlJournal,
    SqlStore,
    Write,
)
from wkflow_runner._store.contract import Due, Wake, ignore
from wkflow_runner._store.database import Database
from wkflow_runner._store.file_listing import FileListing
from wkflow_runner._store.file_outbox import FileOutbox

_SET_CLOCK = "UPDATE wkflow_clock SET now = max(coalesce(now, 0), ?)"
_HAS_WORK = "(state IN ('running', 'waiting') OR undoing IS NOT NULL)"


class FileStore(SqlStore):
    def __init__(self, database: Database) -> None:
        super().__init__(database.read, LARGE_PAGES)
        self.on_due: Wake = ignore
        self.outbox = FileOutbox(database)
        self.listing = FileListing(database)
        self._database = database
        [(last_key, clock)] = database.read(
            "SELECT (SELECT max(key) FROM wkflow_instances), (SELECT now FROM wkflow_clock)"
        )
        self._keys = itertools.count((last_key or 0) + 1)
        self.left_off_at: int | None = clock

    def new_key(self) -> int:
        return next(self._keys)

    def write(self, writes: list[Write], row: Row | None, now: int | None, sync: bool) -> None:
        is_later = now is not None and now > (self.left_off_at or 0)
        try:
            self._database.commit(
                [*writes, (_SET_CLOCK, (now,))] if is_later else writes, sync=sync
            )
        except BaseException:
            # Ctrl-C may follow the commit. A run with nothing due does nothing.
            if row is not None:
                self.note_due(row)
            raise
        if is_later:
            self.left_off_at = now

    def note_due(self, row: Row) -> None:
        self.on_due(row.address, row.standing.due_at)

    def note_message(self, target: str, due_at: int) -> None:
        self.outbox.on_added(Address.split(target), due_at)

    def cancel_children(self, journal: SqlJournal, now: int) -> None:
        journal.changes += (("message", one) for one in self.read(CANCELS, (journal.row.key, now)))

    def create_from(self, row: Row, history: History, messages: Sequence[OutboxMessage]) -> None:
        row = row._replace(key=self.new_key())
        changes: list[Change] = [("value", ("input", history.input))]
        for index, position in enumerate(history.positions):
            changes.append(("position", (index, *rows.position_cells(position))))
            changes += (("failure", (index, *rows.failure_cells(f))) for f in position.failures)
        changes += (("message", rows.message_cells(message)) for message in messages)
        writes: list[Write] = [(ADD_INSTANCE, rows.instance_cells(row))]
        for event in history.events:
            writes.append((ADD_EVENT, (row.key, *(getattr(event, name) for name in rows.EVENT))))
        self.change(row, changes, writes, None, row.created_at)

    def due(self, class_name: str, until: int, limit: int) -> list[Due]:
        return self.read(
            """SELECT due_at, key, id FROM wkflow_instances
            WHERE class = ? AND due_at <= ? ORDER BY due_at, key LIMIT ?""",
            (class_name, until, limit),
        )

    def next_due_at(self, class_name: str, after: int, *, deletions: bool) -> int | None:
        found = self.read(
            f"""SELECT due_at FROM wkflow_instances
            WHERE class = ? AND due_at > ? AND (? OR {_HAS_WORK}) ORDER BY due_at LIMIT 1""",
            (class_name, after, deletions),
        )
        return found[0][0] if found else None

    def waiting_for(self, class_name: str, event: str) -> list[str]:
        found = self.read(
            """SELECT id FROM wkflow_instances
            WHERE class = ? AND instr(char(10) || waiting_for || char(10), ?) ORDER BY key""",
            (class_name, f"\n{event}\n"),
        )
        return [id for (id,) in found]

    def forks(self, original: Instance) -> list[str]:
        found = self.read(
            """SELECT id FROM wkflow_instances WHERE class = ? AND forked_from = ?
            AND created_at >= ? ORDER BY key""",
            (original.class_name, original.id, original.created_at),
        )
        return [id for (id,) in found]

    def record_time(self, now: int) -> None:
        if now > (self.left_off_at or 0):
            self.write([], None, now, True)

    def go_back_to(self, now: int) -> None:
        """For a clock that is behind the file's: what was already due by that one is due now."""
        times = (now, now, self.left_off_at)
        was_due = "SET due_at = ? WHERE due_at > ? AND due_at <= ?"
        has_news = """state = 'running' OR undoing IS NOT NULL OR (state = 'waiting' AND EXISTS (
            SELECT 1 FROM wkflow_events
            WHERE instance = wkflow_instances.key AND taken_by IS NULL))"""
        if now < (self.left_off_at or 0):
            instances = f"UPDATE wkflow_instances {was_due} AND ({has_news})"
            self._database.commit([(instances, times), (f"UPDATE wkflow_outbox {was_due}", times)])

    def close(self) -> None:
        try:
            for key in list(self.unwritten):
                self.write_unwritten(key)
        except DatabaseError as error:
            log.error("%s; the steps whose results are lost will run again", error)
        finally:
            self._database.close()
