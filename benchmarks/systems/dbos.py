"""DBOS on SQLite, in process. A setting is a journal mode and a sync level, as in ``wal,full``."""
# The peers are not in the project's environment; `nox -s bench` checks this file against them.
# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="import-not-found"

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy
from dbos import DBOS, SetWorkflowID

from benchmarks.systems import load

_POLL_S = 0.01


@DBOS.step()
def reserve(item: str) -> str:
    return f"reserved {item}"


@DBOS.step()
def charge(reserved: str, approver: str) -> str:
    return f"{reserved} for {approver}"


@DBOS.step()
def numbered(number: int) -> str:
    return f"result {number}"


@DBOS.workflow()
def order_workflow(item: str) -> str:
    reserved = reserve(item)
    return charge(reserved, DBOS.recv("approved", timeout_seconds=60))


@DBOS.workflow()
def steps_workflow(count: int) -> str:
    return [numbered(number) for number in range(count)][-1]


@DBOS.workflow()
def child_workflow(number: int) -> str:
    return numbered(number)


@DBOS.workflow()
def parent_workflow(count: int) -> int:
    handles = [DBOS.start_workflow(child_workflow, number) for number in range(count)]
    return len({handle.get_result(polling_interval_sec=_POLL_S) for handle in handles})


def children(id: str, count: int) -> int:
    with SetWorkflowID(id):
        return parent_workflow(count)


def order(id: str, item: str, approver: str) -> str:
    with SetWorkflowID(id):
        handle = DBOS.start_workflow(order_workflow, item)
    DBOS.send(id, approver, "approved")
    return handle.get_result(polling_interval_sec=_POLL_S)


def steps(id: str, count: int) -> str:
    with SetWorkflowID(id):
        return steps_workflow(count)


@contextmanager
def open_system(setting: str, folder: Path) -> Iterator[load.System]:
    journal_mode, synchronous = setting.split(",")

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute(f"PRAGMA journal_mode = {journal_mode}")
        connection.execute(f"PRAGMA synchronous = {synchronous}")

    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": f"sqlite:///{folder / 'dbos.db'}",
            "notification_listener_polling_interval_sec": _POLL_S,
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    try:
        yield load.System(order, steps, children=children)
    finally:
        DBOS.destroy()


if __name__ == "__main__":
    load.main(open_system)
