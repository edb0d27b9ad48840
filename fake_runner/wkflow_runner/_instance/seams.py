"""What an instance asks of the place where it runs: a store, and a host."""

from __future__ import annotations

from typing import Protocol

from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._engine import seams
from wkflow_runner._engine.records import Crash, Standing
from wkflow_runner._instance.records import Errand, Parent, Row


class Store(Protocol):
    """Each change is durable when its method returns, and is made in the instance's turn.

    Whatever sets a standing, and so its ``due_at``, sets the instance's alarm to that time.
    """

    def find(self, address: Address) -> Row | None: ...

    def create(
        self, address: Address, run_id: str, input: bytes, parent: Parent | None, now: int
    ) -> None:
        """Add an instance that is running, and due now."""

    def add_event(self, row: Row, name: str, payload: bytes, now: int) -> None:
        """Record an event, and make the instance due now unless it is already."""

    def has_event(self, row: Row, name: str) -> bool:
        """Whether one of this name has arrived, taken or not."""

    def reschedule(self, row: Row, due_at: int, now: int) -> None: ...

    def open(self, row: Row) -> Journal: ...

    def delete(self, row: Row, now: int) -> None: ...


class Journal(seams.Journal, Protocol):
    """It ends with `close` or `restart`, or else is abandoned as if the process had died."""

    def add_errand(self, errand: Errand, now: int) -> None:
        """Commit it with the next commit, and see to it that it is then carried out."""

    def add_crash(self, crash: Crash) -> None: ...

    def close(self, standing: Standing, now: int) -> None:
        """Commit the end of the run, durably."""

    def restart(self, run_id: str, input: bytes, now: int) -> None:
        """Commit a new beginning: running, due now, and with no positions or crashes.

        Of the events, only those stay that no wait has taken and that are no child's outcome.
        """


class Host(Protocol):
    def now(self) -> int: ...

    def worker(self) -> seams.Worker:
        """One for each run."""

    def call(self, address: Address, message: Message) -> Response:
        """Call another actor and wait for its answer, or raise `wkflow.CallError`."""

    def env(self, name: str) -> str | None: ...
