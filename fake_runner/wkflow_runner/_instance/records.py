"""What a store keeps about an instance, beside the engine's records."""

from __future__ import annotations

from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from wkflow._core.address import Address
from wkflow_runner._engine.records import Standing


class Parent(NamedTuple):
    """The instance that started this one as its child."""

    address: Address
    event: str
    """The name of the event by which it wants the outcome."""
    first_run_id: str

    def __str__(self) -> str:
        """As a header and a store hold it."""
        return f"{quote(str(self.address))} {self.event} {self.first_run_id}"

    @classmethod
    def parse(cls, text: str | None) -> Parent | None:
        match (text or "").split(" "):
            case [address, event, first_run_id]:
                return cls(Address.split(unquote(address)), event, first_run_id)
        return None


class Row(NamedTuple):
    """An instance without its history."""

    address: Address
    key: int
    """The store's own number for it."""
    run_id: str
    first_run_id: str
    """The run id that it had before any restart."""
    parent: Parent | None
    positions: int
    standing: Standing


class Errand(NamedTuple):
    """Calls between a parent and a child, which neither makes itself: see `errands`."""

    action: Literal["tell", "cancel", "watch"]
    target: Address
    event: str = ""
    """The name of the event that brings the child's outcome."""
    payload: bytes = b""
    """What to tell."""
    parent: Address | None = None
    """Whom to tell once the watched child has finished."""
