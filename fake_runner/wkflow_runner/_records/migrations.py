"""The statements that bring tables of any earlier format to the newest. Format 0 has none yet.

The caller runs them in one transaction.
"""

from __future__ import annotations

from wkflow._core.address import Address
from wkflow_runner._records.schema import COMPONENT_FORMAT, FILE_FORMAT, FILE_TABLES, TABLES

_INSTANCE = """run_id, parent, created_at, updated_at, restarts, state, due_at, wake_at,
    waiting_for, crashes, retry_at, waiting_for_children, undoing, last_crash, error, output"""
_POSITION = """position, kind, name, state, reached_at, ended_at, wake_at, attempts, attempted_at,
    details, error, result"""
_FAILURE = "position, attempt, started_at, ended_at, error, error_type, place, traceback"
_EVENT = "key, name, received_at, taken_by, payload"
_MESSAGE = "action, target, due_at, event, parent, tries, payload"

_FILE_1_TABLES = ("clock", "instances", "inputs", "positions", "failures", "events")
FILE_TABLE_NAMES = {
    1: _FILE_1_TABLES,
    2: (*_FILE_1_TABLES, "crashes", "errands"),
    3: tuple(
        f"wkflow_{name}"
        for name in ("clock", "instances", "values", "positions", "failures", "events", "outbox")
    ),
}

_COLUMNS_NEW_IN_FILE_2 = {
    "instances": (
        *("first_run_id", "parent", "retry_at", "undoing"),
        *("restarts DEFAULT 0", "waiting_for_children DEFAULT 0"),
    ),
    "positions": ("details",),
    "failures": ("error_type", "place", "traceback"),
}
_COPY_FILE_1 = (
    "INSERT INTO wkflow_clock SELECT now FROM clock",
    f"""INSERT INTO wkflow_instances
    (key, class, id, first_run_id, forked_from, forked_at, {_INSTANCE})
    SELECT key, class, id, coalesce(first_run_id, run_id), forked_from, forked_at, {_INSTANCE}
    FROM instances""",
    "INSERT INTO wkflow_values SELECT instance, 'input', input FROM inputs",
    f"INSERT INTO wkflow_positions SELECT instance, {_POSITION} FROM positions",
    f"""INSERT INTO wkflow_failures SELECT NULL, instance, {_FAILURE} FROM failures
    ORDER BY instance, position, attempt""",
    f"INSERT INTO wkflow_events (instance, {_EVENT}) SELECT instance, {_EVENT} FROM events",
)
_COPY_FILE_2 = (
    """INSERT INTO wkflow_failures
    SELECT NULL, instance, NULL, NULL, at, at, error, error_type, place, traceback
    FROM crashes ORDER BY key""",
    f"INSERT INTO wkflow_outbox ({_MESSAGE}) SELECT {_MESSAGE} FROM errands ORDER BY key",
)

_COMPONENT_1_TABLES = ("instance", "input", "positions", "failures", "events", "parcels")
_COPY_COMPONENT_1 = (
    "INSERT INTO wkflow_values SELECT 1, 'input', input FROM old_input",
    f"INSERT INTO wkflow_positions SELECT 1, {_POSITION} FROM old_positions",
    f"INSERT INTO wkflow_failures SELECT NULL, 1, {_FAILURE} FROM old_failures ORDER BY rowid",
    f"INSERT INTO wkflow_events (instance, {_EVENT}) SELECT 1, {_EVENT} FROM old_events",
    # A parcel had up to 16 messages, each as [action, [class, id], event, [class, id] or null].
    f"""WITH RECURSIVE places (n) AS (SELECT 0 UNION SELECT n + 1 FROM places WHERE n < 15)
    INSERT INTO wkflow_outbox ({_MESSAGE})
    SELECT json_extract(one, '$[0]'),
        json_extract(one, '$[1][0]') || '/' || json_extract(one, '$[1][1]'),
        due_at, json_extract(one, '$[2]'),
        json_extract(one, '$[3][0]') || '/' || json_extract(one, '$[3][1]'), tries, payload
    FROM (SELECT *, json_extract(errands, '$[' || n || ']') AS one FROM old_parcels, places)
    WHERE one IS NOT NULL ORDER BY key, n""",
)


def for_file(format: int) -> list[str]:
    statements = [*FILE_TABLES, f"PRAGMA user_version = {FILE_FORMAT}"]
    if format == 0:
        return [*statements, "INSERT INTO wkflow_clock VALUES (NULL)"]
    if format == 1:
        for table, columns in _COLUMNS_NEW_IN_FILE_2.items():
            statements += (f"ALTER TABLE {table} ADD {column}" for column in columns)
    statements += _COPY_FILE_1 + (_COPY_FILE_2 if format == 2 else ())
    return [*statements, *(f"DROP TABLE {table}" for table in FILE_TABLE_NAMES[format])]


def for_component(address: Address) -> list[tuple[str, tuple[str, ...]]]:
    """From format 1. Each statement comes with its parameters."""
    new = [(sql, ()) for sql in (*TABLES, f"PRAGMA user_version = {COMPONENT_FORMAT}")]
    instance = f"""INSERT INTO wkflow_instances (key, class, id, first_run_id, {_INSTANCE})
        SELECT 1, ?, ?, first_run_id, {_INSTANCE} FROM old_instance"""
    return [
        *((f"ALTER TABLE wkflow_{name} RENAME TO old_{name}", ()) for name in _COMPONENT_1_TABLES),
        *new,
        (instance, address),
        *((sql, ()) for sql in _COPY_COMPONENT_1),
        *((f"DROP TABLE old_{name}", ()) for name in _COMPONENT_1_TABLES),
    ]
