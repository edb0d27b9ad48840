"""Reads and commits from any thread. Commits that wait together share one sync."""

from __future__ import annotations

import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from wkflow_runner._errors import DatabaseError
from wkflow_runner._records.store import Write


class _Commit:
    __slots__ = ("error", "group", "sync", "woken", "writes")

    def __init__(self, writes: Sequence[Write], sync: bool) -> None:
        self.writes = writes
        self.sync = sync
        self.group: _Commit | None = None
        """The leader that took it."""
        self.error: BaseException | None = None
        self.woken: SimpleQueue[None] = SimpleQueue()

    def wait(self) -> None:
        """Until its group is written, or it may lead the next."""
        self.woken.get()


class Database:
    """A file has a connection for reading and one for writing, so no read waits for a sync."""

    def __init__(
        self,
        reader: sqlite3.Connection,
        writer: sqlite3.Connection,
        locks: ExitStack | None = None,
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._locks = locks
        # Making a cursor for each statement would add a tenth to its time.
        self._read_cursor = reader.cursor()
        self._write_cursor = writer.cursor()
        self._reading = threading.RLock()
        self._writing = threading.RLock()
        self._waiting: deque[_Commit] = deque()
        self._leader: _Commit | None = None
        self._choosing_leader = threading.Lock()
        self._syncs = True
        self._unsynced_threads: set[int] = set()

    def read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._reading:
            try:
                return self._read_cursor.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                raise DatabaseError(f"the database could not be read: {error}") from error

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """The reads inside see one moment."""
        with self._reading:
            self.read("BEGIN")
            try:
                yield
            finally:
                if self._reader.in_transaction:
                    self.read("ROLLBACK")

    @contextmanager
    def without_syncs(self) -> Iterator[None]:
        """Have this thread's commits made without ``sync``."""
        self._unsynced_threads.add(thread := threading.get_ident())
        try:
            yield
        finally:
            self._unsynced_threads.discard(thread)

    def commit(self, writes: Sequence[Write], *, sync: bool = True) -> None:
        """Write all or nothing.

        Without ``sync`` the commit survives the death of the process at once, and a loss of power
        from the next synced commit on.
        """
        mine = _Commit(writes, sync and threading.get_ident() not in self._unsynced_threads)
        self._lead_or_follow(mine)
        if mine.error is not None:
            raise DatabaseError(f"the database could not be written: {mine.error}") from mine.error

    def close(self) -> None:
        with self._writing, self._reading:
            self._reader.close()
            self._writer.close()
            if self._locks is not None:
                self._locks.close()

    def _lead_or_follow(self, mine: _Commit) -> None:
        """Group commit: one thread writes all queued transactions."""
        group: list[_Commit] = []
        try:
            self._waiting.append(mine)
            while self._leader is not mine:
                with self._choosing_leader:
                    if mine.group not in (None, self._leader):
                        return
                    self._leader = self._leader or mine
                if self._leader is not mine:
                    mine.wait()
            with self._writing:
                self._write_waiting(group)
        except BaseException:
            # After Ctrl-C the caller gives up its turn, so its commit is made by now or never.
            with self._writing, self._choosing_leader, suppress(ValueError):
                self._waiting.remove(mine)
            raise
        finally:
            with self._choosing_leader:
                if self._leader is mine:
                    self._leader = mine.group = None
                if self._leader is None and self._waiting:
                    self._waiting[0].woken.put(None)
            for commit in group:
                commit.woken.put(None)

    def _write_waiting(self, group: list[_Commit]) -> None:
        writes: list[Write] = []
        sync = False
        changes = None
        try:
            while self._waiting:
                commit = self._waiting.popleft()
                group.append(commit)
                commit.group = self._leader
                writes += commit.writes
                sync |= commit.sync
            changes = self._writer.total_changes
            self._write(writes, sync)
        except BaseException as error:
            # Ctrl-C during a sync is raised after it, when the whole group is recorded.
            may_be_recorded = changes is not None and not isinstance(error, sqlite3.Error)
            writer = self._writer
            if may_be_recorded and not writer.in_transaction and writer.total_changes != changes:
                raise
            for commit in group:
                commit.error = error
            with suppress(sqlite3.Error):
                self._writer.rollback()
            if not isinstance(error, sqlite3.Error):
                raise

    def _write(self, writes: list[Write], sync: bool) -> None:
        execute = self._write_cursor.execute
        if sync != self._syncs:
            execute("PRAGMA synchronous = FULL" if sync else "PRAGMA synchronous = NORMAL")
            self._syncs = sync
        if len(writes) == 1:
            execute(*writes[0])
            return
        execute("BEGIN IMMEDIATE")
        for sql, parameters in writes:
            execute(sql, parameters)
        execute("COMMIT")
