"""Where a runner's actors live. Only a few are awake, with an open database and an instance.

With a folder, each actor is a file in it. Without, an actor is in memory until it is put to
sleep, and then in a temporary folder.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from wkflow._core.address import Address
from wkflow_runner._errors import DatabaseError
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm.index import Index, actor_file, has_index
from wkflow_runner._wasm.limits import IDLE_MS, MIB
from wkflow_runner._wasm.listing import entry_of, reading_file
from wkflow_runner._wasm.pausing import wait_while_paused
from wkflow_runner._wasm.sandbox import Sandbox
from wkflow_runner._wasm.storage import Storage, sync
from wkflow_runner._wasm.tables import Read

_MOST_AWAKE = 64  # Each has two open files, and up to 256 MiB.
_MOST_INSTANCE_BYTES = 700 * MIB
"""An instance starts from the memory in its component's file, so it is counted at that size."""


class Actor:
    """One that is awake."""

    def __init__(self, address: Address, storage: Storage) -> None:
        self.address, self.storage = address, storage
        self.sandbox: Sandbox | None = None
        self.used_at = 0
        self.users = 0
        self.indexed_changes = -1
        self.is_finished = False

    def drop_instance(self) -> None:
        if self.sandbox:
            self.sandbox.close()
            self.sandbox = None


class Residence:
    """``now`` is the runner's clock."""

    def __init__(
        self,
        folder: Path | None,
        now: Callable[[], int],
    ) -> None:
        self._folder, self._now = folder, now
        self._is_durable = folder is not None
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._lock = threading.RLock()
        self._awake: collections.OrderedDict[Address, Actor] = collections.OrderedDict()
        self._timer: threading.Timer | None = None
        self._is_closed = False
        try:
            if folder:
                folder.mkdir(exist_ok=True)
                if not has_index(folder):
                    # `_recover` indexes each actor that has a write-ahead log, so give all one.
                    # After a crash half-way, the logs that are left show what is still to index.
                    for file in folder.glob("*.*.db"):
                        Path(f"{file}-wal").touch()
            self.index = Index(folder / "index.db" if folder else None)
            if folder:
                self._recover(folder)
                sync(folder)
                sync(folder.parent)
        except (OSError, sqlite3.Error) as error:
            raise DatabaseError(
                f"cannot use {escape_for_log(str(folder))} for actors: {error}"
            ) from error

    @contextlib.contextmanager
    def visit(self, address: Address) -> Iterator[Actor]:
        """Wake an actor, or create it, and keep it awake for the block. The caller has its turn."""
        self.wait_for_backup()
        with self._lock:
            if self._is_closed:
                raise sqlite3.ProgrammingError("the runner is closed")
            actor = self._awake.get(address)
            if actor is not None and not actor.storage.is_deleted:
                self._use(actor)
            else:
                actor = None
        if actor is None:  # Opening a file waits for the disk, which the others need not.
            actor = Actor(address, self._open(address))
            self._use(actor)
        try:
            yield actor
        finally:
            with self._lock:
                actor.users -= 1
                if self._is_closed or len(self._awake) > _MOST_AWAKE:
                    self._make_room(0 if self._is_closed else _MOST_AWAKE)

    @contextlib.contextmanager
    def reading(self, address: Address) -> Iterator[Read | None]:
        """Look into an actor's database without waiting for its turn, or waking it."""
        with self._lock:
            actor = None if self._is_durable else self._awake.get(address)
            if actor and not actor.storage.is_deleted:
                yield actor.storage.read
            elif self._folder:
                with reading_file(self._path(address)) as read:
                    yield read
            else:
                yield None

    def make_room_for_instance(self, size: int) -> None:
        """Drop idle instances: those of finished workflows, and then the least recently used."""
        with self._lock:
            if size * _MOST_AWAKE < _MOST_INSTANCE_BYTES // 2:
                return  # However many such small ones are awake, they add little.
            sizes = {a: box.program.size for a in self._awake.values() if (box := a.sandbox)}
            excess = sum(sizes.values()) + size - _MOST_INSTANCE_BYTES
            for actor in sorted(sizes, key=lambda actor: not actor.is_finished):
                if excess <= 0:
                    return
                if not actor.users:
                    excess -= sizes[actor]
                    actor.drop_instance()

    def end_event(self, actor: Actor) -> int | None:
        """After an event: carry out a deletion, or bring the index up to date. Gives the alarm."""
        storage = actor.storage
        if storage.will_be_deleted:
            actor.drop_instance()
            storage.delete()
            self._update_index(actor)
            with self._lock:
                if self._awake.get(actor.address) is actor:
                    del self._awake[actor.address]
            return None
        if storage.changes == actor.indexed_changes:
            return storage.get_alarm()
        return self._update_index(actor)

    def wait_for_backup(self) -> None:
        if self._is_durable and self._folder:
            wait_while_paused(self._folder)

    def close(self) -> None:
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
            if self._timer:
                self._timer.cancel()
            self._make_room(0)
            self.index.close()
            if self._temporary:
                self._temporary.cleanup()

    def _use(self, actor: Actor) -> None:
        with self._lock:
            self._awake[actor.address] = actor
            self._awake.move_to_end(actor.address)
            actor.users += 1
            self._watch_for_idle()

    def _update_index(self, actor: Actor) -> int | None:
        if actor.storage.is_deleted:
            self.index.remove(actor.address)
            return None
        entry = entry_of(actor.address, actor.storage)
        self.index.put(actor.address, entry)
        actor.indexed_changes, actor.is_finished = actor.storage.changes, entry.only_cleans_up
        return entry.alarm_at

    def _path(self, address: Address) -> Path:
        if self._folder is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="wkflow-actors-")
            self._folder = Path(self._temporary.name)
        return actor_file(self._folder, address)

    def _open(self, address: Address) -> Storage:
        is_on_disk = self._is_durable or self.index.has(address)
        path = self._path(address) if is_on_disk else None
        return Storage(address.id, path, durable=self._is_durable)

    def _recover(self, folder: Path) -> None:
        """An actor that was awake when the process died still has its write-ahead log."""
        for journal in sorted(folder.glob("*.*.db-wal")):
            path = journal.with_suffix(".db")
            try:
                storage = Storage("", path, durable=True)
                address = Address(path.name.partition(".")[0], storage.row().id)
                if address.id:
                    self.index.put(address, entry_of(address, storage))
                    self.index.sync()
                    storage.close()
                else:  # It died before its first write.
                    storage.delete()
            except sqlite3.Error as error:
                log.error("the actor in %s cannot be read: %s", escape_for_log(str(path)), error)

    def _make_room(self, most: int) -> None:
        idle = (actor for actor in self._awake.values() if not actor.users)
        for actor in list(itertools.islice(idle, len(self._awake) - most)):
            self._put_to_sleep(actor)

    def _put_to_sleep(self, actor: Actor) -> None:
        actor.drop_instance()
        try:
            if actor.storage.is_deleted or actor.indexed_changes != actor.storage.changes:
                self._update_index(actor)  # It failed after the event.
            self.index.sync()  # Once it is closed, a restart takes the index's word for it.
            if not (actor.storage.path or actor.storage.is_deleted or self._is_closed):
                actor.storage.copy_to(self._path(actor.address))
        except (OSError, sqlite3.Error, DatabaseError) as error:
            log.error("%s stays in memory: %s", escape_for_log(str(actor.address)), error)
            return
        actor.storage.close()
        del self._awake[actor.address]

    def _watch_for_idle(self) -> None:
        if self._timer is None and not self._is_closed:
            self._timer = threading.Timer(IDLE_MS / 1000, self._drop_idle)
            self._timer.daemon = True
            self._timer.start()

    def _drop_idle(self) -> None:
        with self._lock:
            self._timer = None
            for actor in list(self._awake.values()):
                if not actor.users and self._now() - actor.used_at >= IDLE_MS:
                    self._put_to_sleep(actor)
            if self._awake:
                self._watch_for_idle()
