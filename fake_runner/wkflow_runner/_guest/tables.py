"""Format 1 of a built workflow's tables. Every later release must take them over."""

FORMAT_VERSION = 1

# An actor is one instance, or one courier. What may be large comes last in its row, or has a table
# of its own, so that changing the small columns does not touch it.
SCHEMA = (
    """CREATE TABLE wkflow_instance (
    run_id TEXT NOT NULL,
    first_run_id TEXT NOT NULL,
    parent TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    restarts INTEGER NOT NULL DEFAULT 0,
    alarm_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    wake_at INTEGER,
    waiting_for TEXT,
    crashes INTEGER NOT NULL DEFAULT 0,
    last_crash TEXT,
    retry_at INTEGER,
    waiting_for_children INTEGER NOT NULL DEFAULT 0,
    undoing TEXT,
    output BLOB,
    error TEXT)""",
    "CREATE TABLE wkflow_input (input BLOB NOT NULL)",
    # In `result`, a blob is bytes and text is JSON.
    """CREATE TABLE wkflow_positions (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    reached_at INTEGER NOT NULL,
    ended_at INTEGER,
    wake_at INTEGER,
    attempts INTEGER NOT NULL,
    attempted_at INTEGER,
    details TEXT,
    error TEXT,
    result)""",
    # A row with no position is a run that raised outside any step.
    """CREATE TABLE wkflow_failures (
    position INTEGER,
    attempt INTEGER,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    error TEXT NOT NULL,
    error_type TEXT,
    place TEXT,
    traceback TEXT)""",
    """CREATE TABLE wkflow_events (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    taken_by INTEGER,
    payload BLOB NOT NULL)""",
    "CREATE INDEX wkflow_events_by_name ON wkflow_events (name, taken_by)",
    """CREATE TABLE wkflow_parcels (
    key INTEGER PRIMARY KEY,
    due_at INTEGER NOT NULL,
    tries INTEGER NOT NULL,
    errands TEXT NOT NULL,
    payload BLOB NOT NULL)""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
