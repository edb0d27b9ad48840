"""The instances in a file, for people to look at."""

from __future__ import annotations

from wkflow._core.address import Address
from wkflow_runner._history.catalog import Counts, Query, count_states
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._records.reading import read_history, read_instances
from wkflow_runner._records.schema import IS_HELD
from wkflow_runner._store.database import Database


class FileListing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def instances(self, query: Query) -> list[Instance]:
        after = "(class, id) > (?, ?)" if query.class_name is None else "class = ? AND id > ?"
        state = IS_HELD if query.state == "held" else "(?3 IS NULL OR state = ?3)"
        where = f"{after} AND {state} AND instr(id, ?4) ORDER BY class, id LIMIT ?5"
        parameters = (*query.after, query.state, query.search, query.limit)
        return read_instances(self._database.read, where, parameters)

    def instance(self, address: Address) -> Instance | None:
        found = read_instances(self._database.read, "class = ? AND id = ?", address)
        return next(iter(found), None)

    def counts(self) -> Counts:
        sql = f"SELECT class, state, count(*), sum({IS_HELD}) FROM wkflow_instances GROUP BY 1, 2"
        return count_states(self._database.read(sql))

    def history(self, address: Address) -> History | None:
        with self._database.snapshot():
            return read_history(self._database.read, address)
