"""Reading instances and their records from a file, of format 1 or 2."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import attrs

from wkflow._core.address import Address
from wkflow_runner._engine.records import Crash, Failure, Position, read_details
from wkflow_runner._history.catalog import Counts, Query
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Event, Instance
from wkflow_runner._instance.records import Parent
from wkflow_runner._store.database import Database

COUNT_POSITIONS = """(
    SELECT coalesce(max(position) + 1, 0) FROM positions WHERE instance = instances.key
)"""
"""One look at the end of an index, however long the history is."""

_INSTANCE = f"""class, id, run_id, state, created_at, updated_at, wake_at, waiting_for,
    {COUNT_POSITIONS}, crashes, last_crash, forked_from, forked_at"""


class FileListing:
    """A file that is only read is not migrated, so the columns of format 2 may be missing."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def instances(self, query: Query) -> list[Instance]:
        where = "(class, id) > (?, ?)" if query.class_name is None else "class = ? AND id > ?"
        return self._instances(
            f"""{where} AND state = coalesce(?, state) AND instr(id, ?)
            ORDER BY class, id LIMIT ?""",
            (*query.after, query.state, query.search, query.limit),
        )

    def instance(self, address: Address) -> Instance | None:
        return next(iter(self._instances("class = ? AND id = ?", address)), None)

    def counts(self) -> Counts:
        counts: Counts = {}
        for class_name, state, count in self._database.read(
            "SELECT class, state, count(*) FROM instances GROUP BY class, state"
        ):
            counts.setdefault(class_name, {})[state] = count
        return counts

    def history(self, address: Address) -> History | None:
        read = self._database.read
        with self._database.snapshot():
            instance = self.instance(address)
            if instance is None:
                return None
            [(key, output, error)] = read(
                "SELECT key, output, error FROM instances WHERE class = ? AND id = ?", address
            )
            input = read_input(self._database, key)
            positions = self._positions(key)
            events = read(
                """SELECT name, payload, received_at, taken_by FROM events
                WHERE instance = ? ORDER BY key""",
                (key,),
            )
            crashes = self._crashes(key)
        logged = tuple(Event(*event) for event in events)
        return History(instance, input, output, error, tuple(positions), logged, crashes)

    def _is_format_1(self) -> bool:
        """Asked each time, because a runner may migrate the file meanwhile."""
        return bool(self._database.read("PRAGMA user_version") == [(1,)])

    def _instances(self, where: str, parameters: tuple[object, ...]) -> list[Instance]:
        newer = "retry_at, undoing IS NOT NULL, waiting_for_children, parent, restarts"
        columns = f"{_INSTANCE}, {'NULL, 0, 0, NULL, 0' if self._is_format_1() else newer}"
        rows = self._database.read(f"SELECT {columns} FROM instances WHERE {where}", parameters)
        return [_instance(*row) for row in rows]

    def _positions(self, key: int) -> list[Position]:
        is_old = self._is_format_1()
        positions = read_positions(self._database, key, 0, "NULL" if is_old else "details")
        origin = "" if is_old else ", error_type, place, traceback"
        failures: defaultdict[int, list[Failure]] = defaultdict(list)
        for index, *failure in self._database.read(
            f"""SELECT position, attempt, started_at, ended_at, error{origin} FROM failures
            WHERE instance = ? ORDER BY position, attempt""",
            (key,),
        ):
            failures[index].append(Failure(*failure))
        for index, failed in failures.items():
            positions[index] = attrs.evolve(positions[index], failures=tuple(failed))
        return positions

    def _crashes(self, key: int) -> tuple[Crash, ...]:
        if self._is_format_1():
            return ()
        rows = self._database.read(
            """SELECT at, error, error_type, place, traceback FROM crashes
            WHERE instance = ? ORDER BY key""",
            (key,),
        )
        return tuple(Crash(*row) for row in rows)


def read_input(database: Database, key: int) -> bytes:
    [(input,)] = database.read("SELECT input FROM inputs WHERE instance = ?", (key,))
    return bytes(input)


def read_positions(
    database: Database, key: int, first: int, details_column: str = "details"
) -> list[Position]:
    rows = database.read(
        f"""SELECT kind, name, state, reached_at, ended_at, wake_at, attempts, attempted_at, result,
        error, {details_column} FROM positions WHERE instance = ? AND position >= ?
        ORDER BY position""",
        (key, first),
    )
    return [Position(*row[:-1], *((), *read_details(row[-1])) if row[-1] else ()) for row in rows]


def _instance(*row: Any) -> Instance:
    *older, retry_at, undoing, waiting_for_children, parent, restarts = row
    parent = parent and Parent.parse(parent)
    newer: Any = (retry_at, bool(undoing), bool(waiting_for_children))
    return Instance(*older, *newer, parent=parent and str(parent.address), restarts=restarts)  # type: ignore[misc]
