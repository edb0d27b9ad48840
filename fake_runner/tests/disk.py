"""A disk that a test can watch and make fail, put where the runner meets SQLite."""

import sqlite3


class Disk:
    """Its hooks get each statement's text, and raise to make it fail."""

    def __init__(self, monkeypatch):
        self.statements = []
        self.commits = []
        """For each commit, whether it was synced."""
        self.before_commit = self.after_commit = lambda: None
        self._is_synced = True
        disk, connect = self, sqlite3.connect

        class Cursor(sqlite3.Cursor):
            def execute(self, sql, parameters=()):
                disk.statements.append((sql, parameters))
                if sql.startswith("PRAGMA synchronous"):
                    disk._is_synced = sql.endswith("FULL")
                    sql = "PRAGMA synchronous = OFF"  # No test here loses power.
                is_write = sql.startswith(("INSERT", "UPDATE", "DELETE"))
                if sql != "COMMIT" and (self.connection.in_transaction or not is_write):
                    return super().execute(sql, parameters)
                disk.before_commit()
                super().execute(sql, parameters)
                disk.commits.append(disk._is_synced)
                disk.after_commit()
                return self

        class Connection(sqlite3.Connection):
            def cursor(self):
                return super().cursor(Cursor)

        monkeypatch.setattr(
            sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Connection)
        )

    def fill(self):
        self.before_commit = self.refuse

    def empty(self):
        self.before_commit = lambda: None

    def refuse(self):
        raise sqlite3.OperationalError("database or disk is full")

    def reads(self):
        return [statement for statement in self.statements if statement[0].startswith("SELECT")]
