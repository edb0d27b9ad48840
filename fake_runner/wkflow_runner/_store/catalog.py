"""Looking instances up for people: lists, counts and whole histories."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs

from wkflow import STATES
from wkflow._core import arguments
from wkflow_runner._engine.records import Failure, Position
from wkflow_runner._errors import UnknownInstance
from wkflow_runner._history.records import Event, History, Instance, Page
from wkflow_runner._log import shown
from wkflow_runner._names import check_class
from wkflow_runner._store.database import Database
from wkflow_runner._store.opening import open_to_read

if TYPE_CHECKING:
    from typing_extensions import Self

_MAX_PAGE = 10_000

COUNT_POSITIONS = """(
    SELECT coalesce(max(position) + 1, 0) FROM positions WHERE instance = instances.key
)"""
"""One look at the end of an index, however long the history is."""

_INSTANCE = f"""class, id, run_id, state, created_at, updated_at, wake_at, waiting_for,
    {COUNT_POSITIONS}, crashes, last_crash, forked_from, forked_at"""


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def instances(
        self,
        class_name: str | None = None,
        state: str | None = None,
        *,
        after: str | None = None,
        limit: int = 100,
    ) -> Page:
        """List instances by class and id. Pass a page's ``next`` as ``after`` to go on."""
        if state is not None and state not in STATES:
            raise ValueError(f"state must be one of {', '.join(STATES)}, not {state!r}")
        if not 1 <= arguments.count("limit", limit) <= _MAX_PAGE:
            raise ValueError(f"limit must be 1 to {_MAX_PAGE}, not {limit}")
        after_class, slash, after_id = arguments.utf8("after", after or "").decode().partition("/")
        if after and not (slash and class_name in (None, after_class)):
            raise ValueError(
                f'after must be {shown(class_name or "CLASS")}/ID, not "{shown(after)}"'
            )
        if class_name is None:
            where, start = "(class, id) > (?, ?)", (after_class, after_id)
        else:
            check_class(class_name)
            where, start = "class = ? AND id > ?", (class_name, after_id)
        rows = self._database.read(
            f"""SELECT {_INSTANCE} FROM instances WHERE {where} AND state = coalesce(?, state)
            ORDER BY class, id LIMIT ?""",
            (*start, state, limit + 1),
        )
        instances = tuple(Instance(*row) for row in rows[:limit])
        return Page(instances, instances[-1].address if len(rows) > limit else None)

    def counts(self) -> dict[str, dict[str, int]]:
        """How many instances each class has in each state that occurs."""
        counts: dict[str, dict[str, int]] = {}
        for class_name, state, count in self._database.read(
            "SELECT class, state, count(*) FROM instances GROUP BY class, state"
        ):
            counts.setdefault(class_name, {})[state] = count
        return counts

    def history(self, class_name: str, id: str) -> History:
        """All that is recorded about an instance. Raises `UnknownInstance`."""
        arguments.utf8("class_name", class_name)
        arguments.utf8("id", id)
        with self._database.snapshot():
            rows = self._database.read(
                f"SELECT key, output, error, {_INSTANCE} FROM instances WHERE class = ? AND id = ?",
                (class_name, id),
            )
            if not rows:
                raise unknown_instance(f"{class_name}/{id}")
            key, output, error, *instance = rows[0]
            input, positions = read_record(self._database, key)
            events = self._database.read(
                """SELECT name, payload, received_at, taken_by FROM events
                WHERE instance = ? ORDER BY key""",
                (key,),
            )
        return History(
            Instance(*instance),
            input,
            output,
            error,
            tuple(positions),
            tuple(Event(*event) for event in events),
        )

    def histories(self, class_name: str | None = None) -> Iterator[History]:
        """Every history, or every one of a class, read one at a time."""
        after: str | None = ""
        while after is not None:
            page = self.instances(class_name, after=after)
            for instance in page.instances:
                try:
                    yield self.history(instance.class_name, instance.id)
                except UnknownInstance:
                    continue  # Its retention ended after it was listed.
            after = page.next


class Archive(Catalog):
    """A runner's database file, opened only to read. A runner may be using it meanwhile."""

    def __init__(self, db: str | os.PathLike[str]) -> None:
        super().__init__(open_to_read(db))

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def unknown_instance(address: str) -> UnknownInstance:
    return UnknownInstance(f"no such workflow instance: {shown(address)}")


def first_fork(database: Database, original: Instance) -> str | None:
    """The id of a kept fork of this run. An older one is of an earlier run with the same id."""
    rows = database.read(
        """SELECT id FROM instances WHERE class = ? AND forked_from = ? AND created_at >= ?
        ORDER BY key LIMIT 1""",
        (original.class_name, original.id, original.created_at),
    )
    return rows[0][0] if rows else None


def read_record(database: Database, key: int) -> tuple[bytes, list[Position]]:
    """An instance's input and positions."""
    [(input,)] = database.read("SELECT input FROM inputs WHERE instance = ?", (key,))
    failures: defaultdict[int, list[Failure]] = defaultdict(list)
    for index, *failure in database.read(
        """SELECT position, attempt, started_at, ended_at, error FROM failures
        WHERE instance = ? ORDER BY position, attempt""",
        (key,),
    ):
        failures[index].append(Failure(*failure))
    rows = database.read(
        """SELECT kind, name, state, reached_at, ended_at, wake_at, attempts, attempted_at, result,
        error FROM positions WHERE instance = ? ORDER BY position""",
        (key,),
    )
    positions = [Position(*row) for row in rows]
    for index, failed in failures.items():
        positions[index] = attrs.evolve(positions[index], failures=tuple(failed))
    return input, positions
