"""The relay of Python workflows: it delivers their outbox from inside the runner."""

from __future__ import annotations

from collections.abc import Container
from contextlib import nullcontext
from functools import partial

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._host.actors import Alarm
from wkflow_runner._host.host import CALL_TIMEOUT_S, Host
from wkflow_runner._instance.outbox import Call, deliver
from wkflow_runner._instance.records import OutboxMessage
from wkflow_runner._store.contract import Outbox

NAME = "_relay"
"""No call can reach a class of this name (A1)."""

Messages = dict[int, OutboxMessage]

_BATCH = 32
_AFTER_EVERY_INSTANCE = 2**62


class RelayClass:
    """An `ActorClass` with one actor for each target, so that a busy one holds up only its own."""

    def __init__(self, outbox: Outbox, host: Host, in_the_store: Container[str]) -> None:
        self._in_the_store = in_the_store
        """The classes whose records are where the outbox is."""
        self._outbox = outbox
        self._host = host
        outbox.on_added = lambda target, due_at: host.wake(Address(NAME, str(target)), due_at)

    def answer(self, id: str, message: Message) -> Response:
        raise CallError("invalid-address", "no such actor class")

    def is_quick(self, message: Message) -> bool:
        return True

    def due(self, until: int, limit: int) -> list[Alarm]:
        due = self._outbox.due(until, limit)
        return [Alarm(due_at, _AFTER_EVERY_INSTANCE + key, target) for due_at, key, target in due]

    def next_due_at(self, after: int, *, deletions: bool) -> int | None:
        return self._outbox.next_due_at(after)

    def make_due(self, id: str, was_due_by: int) -> None:
        now = self._host.now()
        if late := {
            key: message._replace(due_at=now)
            for key, message in self._outbox.first_for(Address.split(id), 2**31).items()
            if now < message.due_at <= was_due_by
        }:
            self._outbox.replace(list(late), list(late.values()))

    def run_alarm(self, id: str) -> int | None:
        target, host = Address.split(id), self._host
        firsts = self._outbox.first_for(target, _BATCH)
        if self._due_among(firsts, "tell"):
            # Within one turn, the outcomes of many children wake their parent once.
            work = partial(self._tell_all, target, firsts)
            try:
                firsts = host.after_the_run(target, work, monotonic() + CALL_TIMEOUT_S)
            except CallError:
                return host.now()
        firsts = self._deliver_all(target, firsts, None, host.call)
        return next((message.due_at for message in firsts.values()), None)

    def _due_among(self, messages: Messages, action: str | None) -> Messages:
        now = self._host.now()
        return {k: m for k, m in messages.items() if m.due_at <= now and action in (None, m.action)}

    def _tell_all(self, target: Address, firsts: Messages) -> Messages:
        is_near = target.class_name in self._in_the_store
        with self._outbox.without_syncs() if is_near else nullcontext():
            return self._deliver_all(target, firsts, "tell", self._host.answer)

    def _deliver_all(
        self, target: Address, firsts: Messages, action: str | None, call: Call
    ) -> Messages:
        """Give the target's first messages afterwards."""
        while not self._host.is_stopping and (batch := self._due_among(firsts, action)):
            left = [deliver(message, call, self._host.now) for message in batch.values()]
            self._outbox.replace(list(batch), [message for message in left if message])
            firsts = self._outbox.first_for(target, _BATCH)
        return firsts
