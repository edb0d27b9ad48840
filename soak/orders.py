"""The orders of a trial: what a client does to each, and how each may end."""

from __future__ import annotations

import random
from typing import Literal

import attrs

Action = Literal["start", "note", "approve", "cancel", "await-approval", "await-end"]
"""``note`` sends an event that no wait takes."""

# Nobody waits for the last three, so only the runner's own wake-ups can end them.
_PLANS: list[tuple[tuple[Action, ...], tuple[str, ...]]] = [
    (("start", "await-approval", "note", "approve", "await-end"), ("completed",)),
    (("start", "note", "await-approval", "cancel"), ("cancelled",)),
    (("start", "note", "approve", "cancel"), ("completed", "cancelled")),
    (("start", "note", "note", "approve"), ("completed",)),
    (("start", "approve", "note"), ("completed",)),
    (("start", "note"), ("failed",)),
]


@attrs.frozen
class Order:
    id: str
    """Also its item, so that the ledger names it."""
    input: bytes
    actions: tuple[Action, ...]
    endings: tuple[str, ...]


def plan(chance: random.Random, count: int) -> list[Order]:
    orders = []
    for number in range(count):
        id = f"order-{number}"
        actions, endings = chance.choice(_PLANS)
        input = f"item={id};cooloff_ms={chance.randrange(20)}"
        if "failed" in endings:
            input += f";approve_within_ms={chance.randrange(1_000)}"
        orders.append(Order(id, input.encode(), actions, endings))
    return orders
