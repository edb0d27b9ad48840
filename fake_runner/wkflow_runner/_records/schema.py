"""The tables of a runner's file (format 3) and of a component (format 2), which are the same."""

from wkflow_runner._engine.records import HELD

FILE_FORMAT = 3
COMPONENT_FORMAT = 2

# What may be large comes last in its row, or has a table of its own, so that reading or changing
# the small columns does not touch it. `rows` says what is in each `details`.
TABLES = (
    """CREATE TABLE wkflow_instances (
    key INTEGER PRIMARY KEY,  -- In a component it is 1.
    class TEXT NOT NULL,
    id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    first_run_id TEXT NOT NULL,
    parent TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    restarts INTEGER NOT NULL DEFAULT 0,
    restarted_at INTEGER,
    forked_from TEXT,
    forked_at INTEGER,
    unfinished_runs INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    wake_at INTEGER,
    waiting_for TEXT,
    crashes INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER,
    waiting_for_children INTEGER NOT NULL DEFAULT 0,
    details TEXT,
    undoing TEXT,
    last_crash TEXT,
    error TEXT,
    output BLOB)""",
    """CREATE TABLE wkflow_values (
    instance INTEGER NOT NULL,
    name TEXT NOT NULL,  -- Such as 'input' and 'progress'.
    value,
    PRIMARY KEY (instance, name))""",
    """CREATE TABLE wkflow_positions (
    instance INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    reached_at INTEGER,
    ended_at INTEGER,
    wake_at INTEGER,
    attempts INTEGER NOT NULL,
    attempted_at INTEGER,
    details TEXT,
    error TEXT,
    result,  -- A blob is bytes, and text is JSON.
    PRIMARY KEY (instance, position))""",
    """CREATE TABLE wkflow_failures (
    key INTEGER PRIMARY KEY,
    instance INTEGER NOT NULL,
    position INTEGER,  -- With none, it is a run that raised outside any step.
    attempt INTEGER,
    started_at INTEGER,
    ended_at INTEGER,
    error TEXT NOT NULL,
    error_type TEXT,
    place TEXT,
    traceback TEXT)""",
    """CREATE TABLE wkflow_events (
    key INTEGER PRIMARY KEY,  -- Rises in the order of arrival.
    instance INTEGER NOT NULL,
    name TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    taken_by INTEGER,  -- The position of the wait that took it.
    payload BLOB NOT NULL,
    UNIQUE (instance, name, taken_by, key))""",  # An index that takes no statement of its own.
    """CREATE TABLE wkflow_event_keys (
    instance INTEGER NOT NULL,
    key BLOB NOT NULL,
    number INTEGER NOT NULL,  -- Rises in the order of arrival.
    PRIMARY KEY (instance, key),
    UNIQUE (instance, number)) WITHOUT ROWID""",
    """CREATE TABLE wkflow_outbox (
    key INTEGER PRIMARY KEY,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    event TEXT NOT NULL,
    parent TEXT,
    run_id TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    payload BLOB NOT NULL)""",
)

IS_HELD = f"state IN ('waiting', 'cancelled') AND error GLOB '{HELD}*'"

# A file has many instances to choose among, and a clock.
FILE_TABLES = (
    *TABLES,
    "CREATE UNIQUE INDEX wkflow_instances_by_id ON wkflow_instances (class, id)",
    "CREATE INDEX wkflow_instances_by_due_at ON wkflow_instances (class, due_at)",
    # A runner looks for these as it starts, and should not have to read every instance.
    f"CREATE INDEX wkflow_instances_held ON wkflow_instances (class, id) WHERE {IS_HELD}",
    "CREATE INDEX wkflow_failures_by_instance ON wkflow_failures (instance)",
    "CREATE INDEX wkflow_outbox_by_due_at ON wkflow_outbox (due_at)",
    "CREATE INDEX wkflow_outbox_by_target ON wkflow_outbox (target, due_at)",
    "CREATE TABLE wkflow_clock (now INTEGER)",  # One row: the latest time of any write.
)
