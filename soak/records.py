"""What a trial leaves to be judged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from soak.orders import Action, Order
from wkflow_conformance._cases.outcomes import Outcome
from wkflow_runner import History, Instance
from wkflow_runner._engine.records import FINISHED
from wkflow_runner.orders import Entry

PATIENCE_S = 120
"""How long anything may take before it counts as stuck. It is no measure of speed."""


def is_over(instance: Instance) -> bool:
    return instance.state in FINISHED and not instance.undoing


class Stopped(Exception):
    """The trial cannot go on."""


@attrs.frozen
class Call:
    """One operation of a client, with the client's own retries. Times are the runner's."""

    client: str
    id: str
    action: Action
    payload: bytes | None
    """An event's. No two calls have the same, so each recorded event names its call."""
    is_resend: bool
    began_at: int
    ended_at: int
    outcome: Outcome

    @property
    def error(self) -> str | None:
        """Its kind."""
        kind: str | None = self.outcome.get("kind")
        return kind

    @property
    def message(self) -> str:
        return bytes(self.outcome.get("message", b"")).decode()

    @property
    def is_in_doubt(self) -> bool:
        """Whether the client could not tell if it had its effect."""
        return self.error == "call" and not self.outcome["undelivered"]


@attrs.frozen
class Claim:
    """A keeper's grant of a run to a worker."""

    id: str
    token: str
    keepers_time: int
    answered_at: float


@attrs.frozen
class Commit:
    id: str
    token: str
    sent_at: float
    was_accepted: bool


@attrs.frozen
class Records:
    orders: Sequence[Order]
    calls: Sequence[Call]
    histories: Mapping[str, History]
    """The database at the end, by id, children included."""
    ledger: Sequence[Entry]
    killed_at: Sequence[int] = ()
    left_by_kills: Sequence[History] = ()
    """What the database held after each kill, for the orders that were then under way."""
    claims: Sequence[Claim] = ()
    """Only a trial with workers has these, and commits."""
    commits: Sequence[Commit] = ()
    counts: Mapping[str, int] = attrs.field(factory=dict)
    """The faults other than kills of the runner."""
