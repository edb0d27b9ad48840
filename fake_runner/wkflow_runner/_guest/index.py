"""Which instances of a class are held or have failed, kept by a fixed set of its actors.

A host cannot list actors. So an instance reports through its outbox when it gets into trouble,
when the reason changes, and when it gets out; one that never does reports nothing.

Reports are numbered, and the highest counts, so they may come twice or in any order. A failure's
report says when its retention ends, so that deletion needs no report. An entry that has ended
stays a while longer, out of sight, in case an earlier report is still on its way.
"""

from __future__ import annotations

import zlib
from urllib.parse import parse_qsl

from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._engine.records import Standing
from wkflow_runner._engine.times import END_OF_TIME
from wkflow_runner._guest import sql
from wkflow_runner._history.records import preview
from wkflow_runner._instance.records import OutboxMessage, Row
from wkflow_runner._records import reading, rows, trouble
from wkflow_runner._records.packing import pack, unpack
from wkflow_runner._records.store import SqlJournal

_REPORT = "/wkflow-index/v1/report"
_KEPT_OUT_OF_SIGHT_MS = 30 * 86_400_000

_TABLES = (
    """CREATE TABLE IF NOT EXISTS wkflow_trouble (
    id TEXT NOT NULL,
    first_run_id TEXT NOT NULL,  -- An id may be used again once it is free.
    number INTEGER NOT NULL,
    state TEXT,  -- 'held', 'failed', or null once it is neither.
    ends_at INTEGER NOT NULL,
    summary BLOB,
    PRIMARY KEY (id, first_run_id))""",
    "CREATE INDEX IF NOT EXISTS wkflow_trouble_by_end ON wkflow_trouble (ends_at, state)",
)
_PUT = """INSERT INTO wkflow_trouble VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
    SET number = ?3, state = ?4, ends_at = ?5, summary = ?6 WHERE number < ?3"""
_FORGET = """DELETE FROM wkflow_trouble
    WHERE rowid IN (SELECT rowid FROM wkflow_trouble WHERE ends_at < ? LIMIT 100)"""
_LIST = f"""SELECT summary FROM wkflow_trouble
    WHERE id > ?1 AND +ends_at > ?2 AND state = coalesce(?3, state) AND instr(id, ?4)
    GROUP BY id ORDER BY id LIMIT {trouble.PAGE_SIZE}"""
_COUNT = """SELECT state, count(*) FROM wkflow_trouble
    WHERE ends_at > ? AND state IS NOT NULL GROUP BY state"""


class ReportingJournal(SqlJournal):
    """The instance's side. A report is committed with the change that it tells of."""

    def close(self, standing: Standing, now: int) -> None:
        self._report(standing, now)
        super().close(standing, now)

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        self._report(Standing("running", now), now)
        super().restart(run_id, input, now)

    def _report(self, after: Standing, now: int) -> None:
        # A cancel may have changed the standing since this journal was opened.
        row = self._store.find(self.row.address) or self.row
        before = row.standing
        if after.error is None and before.error is None:
            return
        is_being_deleted = after.is_over and after.due_at <= now
        was, state = _trouble(before), None if is_being_deleted else _trouble(after)
        if was == state and (state is None or preview(before.error) == preview(after.error)):
            return
        number = (reading.read_value(self._store.read, row.key, "reports") or 0) + 1
        ends_at = {"held": END_OF_TIME, "failed": after.due_at, None: now}[state]
        positions = max(row.positions, len(self.record.positions) if self.record else 0)
        summary = state and _summary(row._replace(updated_at=now, positions=positions), after)
        class_name, id = row.address
        index = Address(class_name, trouble.IDS[zlib.crc32(id.encode()) % len(trouble.IDS)])
        report = pack([id, row.first_run_id, number, state, ends_at, summary])
        self.changes.append(("value", ("reports", number)))
        self.add_message(OutboxMessage("post", index, now, _REPORT, report))


def _trouble(standing: Standing) -> str | None:
    return "held" if standing.is_held else "failed" if standing.state == "failed" else None


def _summary(row: Row, standing: Standing) -> bytes:
    """Without what is large, or changes with each try."""
    error, undoing = preview(standing.error), standing.undoing and ""
    short = Standing(standing.state, standing.due_at, error=error, undoing=undoing)
    return pack(rows.row_cells(row._replace(standing=short)))


def answer(message: Message, now: int) -> Response | None:
    """The index's side. ``None`` for a call that is not one of its own."""
    path, _, query = message.path.partition("?")
    route = (message.method, path)
    if route not in (("POST", _REPORT), trouble.LIST, trouble.COUNTS):
        return None
    if "wkflow_trouble" not in sql.tables():
        # A host may delete an idle actor that has no alarm.
        sql.commit([(table, ()) for table in _TABLES], END_OF_TIME, durably=False)
        sql.tables().add("wkflow_trouble")
    if route == trouble.COUNTS:
        return Response(200, pack(sql.query(_COUNT, now)))
    if route == trouble.LIST:
        given = dict(parse_qsl(query))
        after, search = given.get("after", ""), given.get("search", "")
        return Response(200, pack(sql.query(_LIST, after, now, given.get("state"), search)))
    forget = (_FORGET, (now - _KEPT_OUT_OF_SIGHT_MS,))
    sql.commit([(_PUT, unpack(message.body)), forget], durably=True)
    return Response(200)
