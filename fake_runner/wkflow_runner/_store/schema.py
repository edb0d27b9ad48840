"""Format 2 of the database, and the way to it from format 1. Every later release must open both."""

APPLICATION_ID = int.from_bytes(b"wkfl", "big")
FORMAT_VERSION = 2

# What may be large comes last in its row, or has a table of its own, so that reading or changing
# the small columns never touches it.
_INSTANCES = """
CREATE TABLE instances (
    key INTEGER PRIMARY KEY,
    class TEXT NOT NULL,
    id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    first_run_id TEXT,  -- Once it has restarted.
    restarts INTEGER NOT NULL DEFAULT 0,
    parent TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    forked_from TEXT,
    forked_at INTEGER,
    state TEXT NOT NULL,
    due_at INTEGER NOT NULL,  -- The next run or, once nothing is left to do, its deletion.
    wake_at INTEGER,
    waiting_for TEXT,
    waiting_for_children INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER,
    crashes INTEGER NOT NULL DEFAULT 0,
    undoing TEXT,
    last_crash TEXT,
    output BLOB,
    error TEXT,
    UNIQUE (class, id)
);
CREATE INDEX instances_by_due_at ON instances (class, due_at);
"""

_NEW_IN_FORMAT_2 = """
CREATE INDEX events_by_name ON events (instance, name, taken_by);

CREATE TABLE crashes (
    key INTEGER PRIMARY KEY,
    instance INTEGER NOT NULL,
    at INTEGER NOT NULL,
    error TEXT NOT NULL,
    error_type TEXT,
    place TEXT,
    traceback TEXT
);
CREATE INDEX crashes_by_instance ON crashes (instance);

CREATE TABLE errands (
    key INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    tries INTEGER NOT NULL,
    action TEXT NOT NULL,
    event TEXT NOT NULL,
    parent TEXT,
    payload BLOB NOT NULL
);
CREATE INDEX errands_by_due_at ON errands (due_at);
CREATE INDEX errands_by_target ON errands (target, due_at);

PRAGMA user_version = 2;
"""

SCHEMA = f"""
BEGIN;

CREATE TABLE clock (now INTEGER);  -- One row: the latest time at which anything was written.
INSERT INTO clock VALUES (NULL);
{_INSTANCES}
CREATE TABLE inputs (instance INTEGER PRIMARY KEY, input BLOB NOT NULL);

CREATE TABLE positions (
    instance INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    reached_at INTEGER NOT NULL,
    ended_at INTEGER,
    wake_at INTEGER,
    attempts INTEGER NOT NULL,
    attempted_at INTEGER,
    result,  -- A blob is bytes, and text is JSON.
    error TEXT,
    details TEXT,
    PRIMARY KEY (instance, position)
);

CREATE TABLE failures (
    instance INTEGER NOT NULL,
    position INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    error TEXT NOT NULL,
    error_type TEXT,
    place TEXT,
    traceback TEXT,
    PRIMARY KEY (instance, position, attempt)
);

CREATE TABLE events (
    key INTEGER PRIMARY KEY,  -- Rises in the order of arrival.
    instance INTEGER NOT NULL,
    name TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    taken_by INTEGER,  -- The position of the wait that took it.
    payload BLOB NOT NULL
);
{_NEW_IN_FORMAT_2}
COMMIT;
"""

_FORMAT_1_COLUMNS = """key, class, id, run_id, created_at, updated_at, forked_from, forked_at,
    state, due_at, wake_at, waiting_for, crashes, last_crash, output, error"""

FROM_FORMAT_1 = f"""
BEGIN IMMEDIATE;
DROP INDEX instances_by_due_at;
DROP INDEX events_by_taker;
ALTER TABLE instances RENAME TO old_instances;
{_INSTANCES}
INSERT INTO instances ({_FORMAT_1_COLUMNS}) SELECT {_FORMAT_1_COLUMNS} FROM old_instances;
DROP TABLE old_instances;
ALTER TABLE positions ADD details TEXT;
ALTER TABLE failures ADD error_type TEXT;
ALTER TABLE failures ADD place TEXT;
ALTER TABLE failures ADD traceback TEXT;
{_NEW_IN_FORMAT_2}
COMMIT;
"""

_FORMAT_1_TABLES = ("clock", "instances", "inputs", "positions", "failures", "events")
TABLES = {1: _FORMAT_1_TABLES, 2: (*_FORMAT_1_TABLES, "crashes", "errands")}
