"""The one reader of records. It reads a page at a time, so that a component can, too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from wkflow._core.address import Address
from wkflow_runner._engine.records import Crash, Failure
from wkflow_runner._history.history import History, history_of
from wkflow_runner._history.records import PREVIEW_BYTES, Event, Instance, instance_of
from wkflow_runner._instance.records import Row
from wkflow_runner._records import rows
from wkflow_runner._records.rows import Cells

Read: TypeAlias = Callable[[str, Sequence[Any]], list[Any]]
"""Takes a query and its parameters, and gives the rows."""
ReadPage: TypeAlias = Callable[[str, int], list[Cells]]
"""Takes the name of one of `PARTS` and a number, and gives the rows that follow that number."""

START = -1
"""The number that the first page follows."""


class PageSize(NamedTuple):
    """A page has at least one row, however large."""

    rows: int
    bytes: int


LARGE_PAGES = PageSize(5_000, 32 * 2**20)
SMALL_PAGES = PageSize(100, 2**19)
"""What a component reads in a few milliseconds."""


def _page(table: str, number: str, columns: Sequence[str], size: str) -> str:
    these = f"FROM wkflow_{table} WHERE instance = ?1 AND {number} > ?2"
    sizes = f"SELECT {number} AS number, {size} AS size {these} ORDER BY 1 LIMIT ?3"
    totals = f"SELECT *, sum(size) OVER (ORDER BY number) AS total FROM ({sizes})"
    last = f"SELECT max(number) FROM ({totals}) WHERE total <= max(size, ?4)"
    return f"SELECT {number}, {', '.join(columns)} {these} AND {number} <= ({last}) ORDER BY 1"


def _size(*columns: str) -> str:
    return " + ".join(f"coalesce(length({column}), 0)" for column in columns)


PARTS = {
    "positions": _page("positions", "position", rows.POSITION, _size("name", "error", "result")),
    "failures": _page("failures", "key", ("position", *rows.FAILURE), _size("error", "traceback")),
    "events": _page("events", "key", rows.EVENT, _size("name", "payload")),
}
"""The parts of a record that can have many rows. Each row begins with its number."""

# One look at the end of an index, however long the record is.
_COUNT = """(SELECT coalesce(max(position) + 1, 0) FROM wkflow_positions
    WHERE instance = wkflow_instances.key)"""
ROW = f"SELECT {', '.join(rows.INSTANCE)}, {_COUNT} FROM wkflow_instances"
"""What `rows.row_of` takes."""

_SHORTENED = {"output": "NULL", "error": f"substr(CAST(error AS BLOB), 1, {PREVIEW_BYTES})"}
_SUMMARY = f"""SELECT {", ".join(_SHORTENED.get(name, name) for name in rows.INSTANCE)}, {_COUNT},
    (SELECT coalesce(substr(value, 1, {PREVIEW_BYTES}), value) FROM wkflow_values
    WHERE instance = wkflow_instances.key AND name = 'progress') FROM wkflow_instances"""


def read_row(read: Read, address: Address) -> Row | None:
    return next(map(rows.row_of, read(f"{ROW} WHERE class = ? AND id = ?", address)), None)


def read_value(read: Read, key: int, name: str) -> Any:
    found = read("SELECT value FROM wkflow_values WHERE instance = ? AND name = ?", (key, name))
    return found[0][0] if found else None


def read_page(read: Read, key: int, size: PageSize, part: str, after: int) -> list[Cells]:
    return read(PARTS[part], (key, after, *size))


def read_instances(read: Read, where: str, parameters: Sequence[object]) -> list[Instance]:
    """With no more of each than a list shows."""
    instances = []
    for *cells, progress in read(f"{_SUMMARY} WHERE {where}", parameters):
        row = rows.row_of(cells)
        start: Any = row.standing.error
        error = start and start.decode("utf-8", "ignore")
        standing = row.standing._replace(error=error)
        instances.append(instance_of(row._replace(standing=standing), progress))
    return instances


def read_history(read: Read, address: Address) -> History | None:
    """The caller sees to it that the reads are of one moment."""
    row = read_row(read, address)
    if row is None:
        return None
    input, progress = (read_value(read, row.key, name) for name in ("input", "progress"))
    return history_from_pages(
        row, input, progress, lambda part, after: read_page(read, row.key, LARGE_PAGES, part, after)
    )


def history_from_pages(row: Row, input: bytes, progress: bytes | None, page: ReadPage) -> History:
    positions = list(map(rows.position_of, each_row(page, "positions")))
    failures: defaultdict[int, list[Failure]] = defaultdict(list)
    crashes = []
    for index, *cells in each_row(page, "failures"):
        if index is None:
            crashes.append(Crash(*cells[2:]))
        else:
            failures[index].append(Failure(*cells))
    events = [Event(*cells) for cells in each_row(page, "events")]
    return history_of(row, input, progress, positions, failures, events, crashes)


def each_row(page: ReadPage, part: str, after: int = START) -> Iterator[Cells]:
    """Without its number."""
    while found := page(part, after):
        after = found[-1][0]
        yield from (cells[1:] for cells in found)
