"""Format 1 of the database. Every later release must open it."""

APPLICATION_ID = int.from_bytes(b"wkfl", "big")
FORMAT_VERSION = 1

# What may be large comes last in its row, or has a table of its own, so that reading or changing
# the small columns never touches it.
SCHEMA = f"""
BEGIN;

CREATE TABLE clock (now INTEGER);  -- One row: the latest time at which anything was written.
INSERT INTO clock VALUES (NULL);

CREATE TABLE instances (
    key INTEGER PRIMARY KEY,
    class TEXT NOT NULL,
    id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    forked_from TEXT,
    forked_at INTEGER,
    state TEXT NOT NULL,
    due_at INTEGER NOT NULL,  -- The next run or, once it has finished, its deletion.
    wake_at INTEGER,
    waiting_for TEXT,
    crashes INTEGER NOT NULL DEFAULT 0,
    last_crash TEXT,
    output BLOB,
    error TEXT,
    UNIQUE (class, id)
);
CREATE INDEX instances_by_due_at ON instances (class, due_at);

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
    PRIMARY KEY (instance, position)
);

CREATE TABLE failures (
    instance INTEGER NOT NULL,
    position INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    error TEXT NOT NULL,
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
CREATE INDEX events_by_taker ON events (instance, taken_by, name);

PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

TABLES = ("clock", "instances", "inputs", "positions", "failures", "events")
