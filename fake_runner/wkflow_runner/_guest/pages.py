"""Reads a page of positions in a third of the time that a cell at a time from the host takes.

The plain ones, which most are, come as one JSON text with an array for each column.
"""

from __future__ import annotations

import json
from itertools import repeat

from wkflow_runner._engine.records import Position
from wkflow_runner._guest import sql
from wkflow_runner._records import reading, rows
from wkflow_runner._records.cache import POSITION_BYTES, size_of

_PAGE = reading.PARTS["positions"]
_IS_PLAIN = """details IS NULL AND error IS NULL AND typeof(result) != 'blob'
    AND length(CAST(name || coalesce(result, '') AS BLOB)) < 200"""
_COLUMNS = rows.POSITION[: rows.POSITION.index("error")]
_DEFAULTS = [Position._field_defaults[name] for name in Position._fields[len(_COLUMNS) :]]
_PLAIN = f"""SELECT json_array({", ".join(f"json_group_array({name})" for name in _COLUMNS)}),
    coalesce(sum(length(name) + coalesce(length(result), 0)), 0) FROM ({_PAGE}) WHERE {_IS_PLAIN}"""
_OTHERS = f"SELECT * FROM ({_PAGE}) WHERE NOT ({_IS_PLAIN}) ORDER BY 1"


def read_positions(key: int, first: int, count: int) -> tuple[list[Position], int]:
    """As `SqlStore.read_positions`."""
    parameters = (key, first - 1, *reading.SMALL_PAGES)
    [[columns, size]] = sql.query(_PLAIN, *parameters)
    fields = zip(*json.loads(columns), *map(repeat, _DEFAULTS), strict=False)
    positions = list(map(tuple.__new__, repeat(Position), fields))
    size += POSITION_BYTES * len(positions)
    if len(positions) < min(count - first, reading.SMALL_PAGES.rows):
        for index, *cells in sql.query(_OTHERS, *parameters):
            positions.insert(index - first, position := rows.position_of(cells))
            size += size_of(position)
    return positions, size
