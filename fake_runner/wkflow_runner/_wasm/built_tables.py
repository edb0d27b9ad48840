"""Reads the tables of a component that ``wkflow-runner build`` made."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from wkflow._core.address import Address
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._records import migrations
from wkflow_runner._records.reading import PARTS, Read, read_history, read_instances
from wkflow_runner._records.schema import COMPONENT_FORMAT


class BuiltTables:
    def instance(self, address: Address, read: Read) -> Instance | None:
        with _in_newest_format(address, read) as newest:
            return next(iter(read_instances(newest, "1", ())), None) if newest else None

    def history(self, address: Address, read: Read) -> History | None:
        with _in_newest_format(address, read) as newest:
            if newest is None:
                return None
            if newest("PRAGMA table_info(wkflow_failures)", ()):  # The first failure makes it.
                return read_history(newest, address)
            return read_history(
                lambda sql, values: [] if sql == PARTS["failures"] else newest(sql, values), address
            )


@contextmanager
def _in_newest_format(address: Address, read: Read) -> Iterator[Read | None]:
    """An actor migrates its own tables at its next event. Until then a copy of them is."""
    [(format,)] = read("PRAGMA user_version", ())
    if format != 1:
        yield read if format == COMPONENT_FORMAT else None
        return
    with closing(sqlite3.connect(":memory:")) as copy:
        ours = (
            "SELECT type, name, sql FROM sqlite_master WHERE name GLOB 'wkflow_*' ORDER BY 1 DESC"
        )
        for kind, name, statement in read(ours, ()):
            copy.execute(statement)
            for row in read(f"SELECT * FROM {name}", ()) if kind == "table" else ():
                copy.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)
        for statement, parameters in migrations.for_component(address):
            copy.execute(statement, parameters)
        yield lambda query, parameters: copy.execute(query, parameters).fetchall()
