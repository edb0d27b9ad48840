"""The workflow instances among a runner's components, to read. It does not need wasmtime."""

from __future__ import annotations

import contextlib
import itertools
import json
import operator
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import attrs

from wkflow._core.address import Address
from wkflow_runner._engine.records import FINISHED, HELD
from wkflow_runner._errors import DatabaseError
from wkflow_runner._history.catalog import Counts, Query, count_states
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._log import escape_for_log
from wkflow_runner._wasm.index import Entry, Index, actor_file, has_index
from wkflow_runner._wasm.storage import Storage
from wkflow_runner._wasm.tables import Read, reader_of

_FIELDS = list(attrs.fields_dict(Instance))
_values_of = operator.attrgetter(*_FIELDS)
_IS_HELD = f"""state IN ('waiting', 'cancelled')
    AND json_extract(summary, '$[{_FIELDS.index("error")}]') GLOB '{HELD}*'"""


class ComponentListing:
    """``reading`` gives the way into an actor's database, or None if it has none."""

    def __init__(
        self, index: Index, reading: Callable[[Address], AbstractContextManager[Read | None]]
    ) -> None:
        self.index, self._reading = index, reading

    @classmethod
    def of_folder(cls, folder: Path) -> ComponentListing | None:
        """Read what a runner keeps, or kept, in a folder. The caller closes the index."""
        if not has_index(folder):
            return None
        index = Index(folder / "index.db", read_only=True)
        return cls(index, lambda address: reading_file(actor_file(folder, address)))

    def instances(self, query: Query) -> list[Instance]:
        rows = self.index.run(
            f"""SELECT summary FROM actor WHERE (class, id) > (?1, ?2) AND state IS NOT NULL
                AND class = coalesce(?3, class) AND instr(id, ?5)
                AND (?4 IS NULL OR state = ?4 OR (?4 = 'held' AND {_IS_HELD}))
            ORDER BY class, id LIMIT ?6""",
            (*query.after, query.class_name, query.state, query.search, query.limit),
        )
        return [_instance(summary) for (summary,) in rows]

    def instance(self, address: Address) -> Instance | None:
        rows = self.index.run(
            "SELECT summary FROM actor WHERE class = ? AND id = ? AND state IS NOT NULL", address
        )
        return _instance(rows[0][0]) if rows else None

    def has_actor(self, address: Address) -> bool:
        """Also one whose tables are not those of a workflow that we know."""
        return self.index.has(address)

    def counts(self) -> Counts:
        return count_states(
            self.index.run(
                f"""SELECT class, state, count(*), sum({_IS_HELD}) FROM actor
                WHERE state IS NOT NULL GROUP BY 1, 2"""
            )
        )

    def history(self, address: Address) -> History | None:
        try:
            if self.instance(address):
                with self._reading(address) as read:
                    if read and (reader := reader_of(read)):
                        return reader.history(address, read)
        except sqlite3.Error as error:
            raise DatabaseError(
                f"cannot read the actor {escape_for_log(str(address))}: {error}"
            ) from error
        return None


@contextlib.contextmanager
def reading_file(path: Path) -> Iterator[Read | None]:
    """See an actor's database as it is at one moment, also while a runner writes to it."""
    if not path.exists():
        yield None
        return
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.execute("BEGIN")
        yield lambda sql, parameters=(): db.execute(sql, parameters).fetchall()


def _instance(summary: str) -> Instance:
    """One that an earlier release wrote lacks the last fields."""
    return Instance(**dict(itertools.zip_longest(_FIELDS, json.loads(summary))))


def entry_of(address: Address, storage: Storage) -> Entry:
    row, instance = storage.row(), None
    # Tables that only share a name with a runner's make it a plain actor.
    with contextlib.suppress(sqlite3.OperationalError):
        if reader := reader_of(storage.read):
            instance = reader.instance(address, storage.read)
    if instance is None:
        return Entry(row.alarm_at)
    is_over = instance.state in FINISHED and not (instance.undoing or row.alarm_failures)
    summary = json.dumps(_values_of(instance))
    return Entry(row.alarm_at, is_over, instance.state, summary)
