"""What an actor's SQL may not do, and how SQLite's errors reach it."""

from __future__ import annotations

import functools
import re
import sqlite3

HOST_PREFIX = "_wasmkeep_"
TRANSACTION_CONTROL = ("begin", "commit", "end", "rollback", "savepoint", "release")

_FIRST_WORD = re.compile(r"(?:[\s;]|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*([A-Za-z]*)")
_FORBIDDEN_ACTIONS = (
    sqlite3.SQLITE_ATTACH,  # VACUUM too attaches a database.
    sqlite3.SQLITE_DETACH,
    sqlite3.SQLITE_CREATE_TEMP_INDEX,
    sqlite3.SQLITE_CREATE_TEMP_TABLE,
    sqlite3.SQLITE_CREATE_TEMP_TRIGGER,
    sqlite3.SQLITE_CREATE_TEMP_VIEW,
)
_MODULES = ("fts3", "fts4", "fts5", "rtree")
_PRAGMAS = (
    "foreign_key_check", "foreign_key_list", "foreign_keys", "index_info", "index_list",
    "index_xinfo", "table_info", "table_list", "table_xinfo", "user_version",
)  # fmt: skip
_PRAGMAS_THAT_MODULES_READ = ("data_version", "page_size")
_FORBIDDEN_TABLES = (HOST_PREFIX, "dbstat", "sqlite_dbpage", "sqlite_stmt")
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")

# Python before 3.11 has no error codes, so kinds are told by the start of SQLite's message.
_KINDS = {
    "You can only execute one": "multiple-statements",
    "Incorrect number of bindings": "bind",
    "not authorized": "not-allowed",
    "authorization denied": "not-allowed",
    "access to ": "not-allowed",
    "cannot VACUUM": "not-allowed",
    "database or disk is full": "quota-exceeded",
    "string or blob too big": "quota-exceeded",
    "disk I/O error": "internal",
    "database disk image": "internal",
    "unable to open": "internal",
    "Could not decode": "internal",
}


class SQLError(Exception):
    """The ``sql-error`` that the actor gets. Its arguments are the kind and the message."""


def first_word(sql: str) -> str:
    return _FIRST_WORD.match(sql)[1].lower()  # type: ignore[index]


@functools.lru_cache(maxsize=1024)
def is_allowed(action: int, first: str | None, second: str | None, database: str | None) -> bool:
    """Judge one question of SQLite's authorizer."""
    first, second = (first or "").lower(), (second or "").lower()
    if action == sqlite3.SQLITE_READ or action == sqlite3.SQLITE_UPDATE:
        return not first.startswith(_FORBIDDEN_TABLES)
    if action == sqlite3.SQLITE_PRAGMA:
        return first in _PRAGMAS or (first in _PRAGMAS_THAT_MODULES_READ and not second)
    if action == sqlite3.SQLITE_FUNCTION:
        return second not in _FORBIDDEN_FUNCTIONS
    if action == sqlite3.SQLITE_CREATE_VTABLE and second not in _MODULES:
        return False
    names_host_table = first.startswith(HOST_PREFIX) or second.startswith(HOST_PREFIX)
    return not (action in _FORBIDDEN_ACTIONS or database == "temp" or names_host_table)


def translated(error: Exception) -> SQLError:
    message = str(error)
    if isinstance(error, sqlite3.IntegrityError):
        return SQLError("constraint", message)
    kinds = (kind for start, kind in _KINDS.items() if message.startswith(start))
    return SQLError(next(kinds, "syntax"), message)
