"""What an instance asks of the place where it runs: a store, and a host."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, Protocol

from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._engine import seams
from wkflow_runner._engine.records import Crash, Standing
from wkflow_runner._instance.records import ActiveRun, OutboxMessage, Row


class Store(Protocol):
    """Each change is durable when its method returns, and is made with the instance's lock held.

    Whatever sets a standing, and so its ``due_at``, sets the instance's alarm to that time.
    """

    def find(self, address: Address) -> Row | None: ...

    def create(self, row: Row, input: bytes) -> None:
        """The store gives it its key."""

    def add_event(self, row: Row, name: str, payload: bytes, key: bytes | None, now: int) -> None:
        """Record an event, and make the instance due now unless it is already."""

    def has_event(self, row: Row, name: str) -> bool:
        """Whether one of this name has arrived, taken or not."""

    def has_key(self, row: Row, key: bytes) -> bool:
        """Whether one of its latest events had this key, before or after any restart."""

    def progress(self, row: Row) -> bytes | None: ...

    def page(self, row: Row, part: str, after: int) -> bytes:
        """Packed, the next few rows of one of `admin.PARTS`."""

    def read_ahead(self, row: Row) -> int:
        """Give how many positions `open` can have without much reading. Each call adds some."""

    def reschedule(self, row: Row, due_at: int, now: int) -> None: ...

    def open(self, row: Row, run: ActiveRun = ...) -> Journal:
        """For a run, or for a call that changes the standing."""

    def delete(self, row: Row, now: int) -> None:
        """What it has left in the outbox is still delivered."""


class Journal(seams.Journal, Protocol):
    """It ends with `close` or `restart`, or else is abandoned as if the process had died."""

    def has_event(self, name: str) -> bool:
        """As `Store.has_event`."""

    def add_message(self, message: OutboxMessage) -> None:
        """Put it in the outbox with the next commit."""

    def cancel_children(self, now: int) -> None:
        """Add a cancel for each child that is not detached and whose outcome has not arrived.

        That includes one whose start has had no answer, because the start may have arrived.
        """

    def add_crash(self, crash: Crash) -> None: ...

    def close(self, standing: Standing, now: int) -> None:
        """Commit the end of the run, durably."""

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        """Commit a new beginning: running, due now, and with no positions or crashes.

        Of the events, only those stay that no wait has taken and that are no child's outcome.
        """


class InstanceHost(Protocol):
    def now(self) -> int: ...

    def lock_of(self, id: str) -> AbstractContextManager[Any]:
        """What keeps a call and a run from changing an instance at the same moment."""

    def worker(self) -> seams.Worker:
        """One for each run."""

    def call(self, address: Address, message: Message) -> Response:
        """Call another actor and wait for its answer, or raise `wkflow.CallError`."""

    def env(self, name: str) -> str | None: ...
