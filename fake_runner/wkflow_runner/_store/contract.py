"""What the fake runner asks of a store, beyond what one instance does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from wkflow._core.address import Address
from wkflow_runner._history.catalog import Listing
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance
from wkflow_runner._instance.records import OutboxMessage, Row
from wkflow_runner._instance.seams import Store

Due = tuple[int, int, str]
"""When something is due, the key that breaks a tie, and what it is."""

Wake = Callable[[Address, int], None]


class Outbox(Protocol):
    on_added: Wake
    """Told the target and the time, once a message is committed."""

    def due(self, until: int, limit: int) -> list[Due]:
        """The first messages that fall due, each named by its target."""

    def next_due_at(self, after: int) -> int | None: ...

    def first_for(self, target: Address, limit: int) -> dict[int, OutboxMessage]:
        """A target's messages by their keys, in the order in which they fall due."""

    def replace(self, keys: Sequence[int], new: Sequence[OutboxMessage]) -> None:
        """Remove some and add others, all or nothing."""

    def without_syncs(self) -> AbstractContextManager[None]:
        """For delivering to the same store: a message outlasts any loss of its delivery."""


class RunnerStore(Store, Protocol):
    on_due: Wake
    """Told when an instance gets a new time for its next run."""

    @property
    def outbox(self) -> Outbox: ...

    @property
    def listing(self) -> Listing: ...

    @property
    def left_off_at(self) -> int | None:
        """The latest time at which an earlier runner wrote anything."""

    def due(self, class_name: str, until: int, limit: int) -> list[Due]:
        """The instances that fall due first, each named by its id."""

    def next_due_at(self, class_name: str, after: int, *, deletions: bool) -> int | None: ...

    def waiting_for(self, class_name: str, event: str) -> list[str]:
        """The ids of the instances that wait for this event, oldest first."""

    def create_from(self, row: Row, history: History, messages: Sequence[OutboxMessage]) -> None:
        """`create`, with the input, the positions and the events of this history."""

    def forks(self, original: Instance) -> list[str]:
        """The ids of this run's forks, oldest first. An older one is of an earlier run."""

    def record_time(self, now: int) -> None: ...

    def close(self) -> None: ...


def ignore(address: Address, due_at: int) -> None:
    """A `Wake` for a store that no host is attached to yet."""
