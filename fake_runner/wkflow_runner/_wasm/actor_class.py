"""A component as a class of actors: its events, ``on-init``, and the alarm's retries."""

from __future__ import annotations

import functools
import sqlite3
from collections.abc import Callable
from typing import TypeVar

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._errors import DatabaseError
from wkflow_runner._host.actors import Alarm
from wkflow_runner._host.host import Host
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm import calls
from wkflow_runner._wasm.component import Component
from wkflow_runner._wasm.context import World
from wkflow_runner._wasm.limits import IDLE_MS, Budget, Trap
from wkflow_runner._wasm.outbound import Outbound
from wkflow_runner._wasm.program import Program, load
from wkflow_runner._wasm.residence import Actor, Residence
from wkflow_runner._wasm.sandbox import Sandbox

T = TypeVar("T")

_MOST_RINGS_IN_A_TURN = 200
_FIRST_RETRY_MS = 1000
_LONGEST_RETRY_MS = 300_000


class _HandlerFailed(Exception):
    """``on-init`` or ``on-alarm`` trapped, or returned an error."""


class ComponentClass:
    def __init__(
        self,
        name: str,
        component: Component,
        host: Host,
        residence: Residence,
        outbound: Outbound,
    ) -> None:
        self.name, self.component = name, component
        self.program = load(component.path, Program.check_actor)
        self.budget = Budget(component.cpu_budget_ms)
        self.on_event: Callable[[str, str, int], None] | None = None
        """For tests and benchmarks: is told each event's actor id, kind and fuel. The kinds are
        ``on-init``, ``request`` and ``on-alarm``."""
        self.host_calls = 0
        """For benchmarks: how often the class's actors have called the host."""
        self._host, self._residence, self._outbound = host, residence, outbound
        self._was_due_by: dict[str, int] = {}

    def answer(self, id: str, message: Message) -> Response:
        address = Address(self.name, id)
        message = calls.with_host_headers(message, address, self._host.chain())
        try:
            with self._residence.visit(address) as actor:
                try:
                    return self._event(actor, "request", lambda sandbox: sandbox.handle(message))
                finally:
                    if (due_at := self._residence.end_event(actor)) is not None:
                        self._host.wake(address, due_at)
        except _HandlerFailed as failure:
            log.error("%s: %s", escape_for_log(str(address)), failure)
            raise CallError("failed", str(failure)) from None
        except (sqlite3.Error, OSError, DatabaseError) as error:
            log.error("%s: its database failed: %s", escape_for_log(str(address)), error)
            raise CallError("failed", f"the actor's database failed: {error}") from error

    def is_quick(self, message: Message) -> bool:
        return False

    def run_alarm(self, id: str) -> int | None:
        address, index = Address(self.name, id), self._residence.index
        due_at = index.alarm_at(address)
        was_due_by = self._was_due_by.pop(id, 0)
        if due_at is None or due_at > max(now := self._host.now(), was_due_by):
            return due_at
        try:
            with self._residence.visit(address) as actor:
                if due_at > now:
                    actor.storage.note_alarm(now, actor.storage.row().alarm_failures)
                self._ring(actor)
                actor.indexed_changes = -1
                return self._residence.end_event(actor)
        except (sqlite3.Error, OSError, DatabaseError) as error:
            log.error("%s: its database failed: %s", escape_for_log(str(address)), error)
            due_at = self._host.now() + _FIRST_RETRY_MS
            index.postpone(address, due_at)
            return due_at

    def make_due(self, id: str, was_due_by: int) -> None:
        """The alarm is moved in the actor's turn, which the caller does not have."""
        self._was_due_by[id] = was_due_by
        self._host.wake(Address(self.name, id), 0)

    def due(self, until: int, limit: int) -> list[Alarm]:
        return self._residence.index.due(self.name, until, limit)

    def next_due_at(self, after: int, *, deletions: bool) -> int | None:
        return self._residence.index.next_due_at(self.name, after, deletions=deletions)

    def _ring(self, actor: Actor) -> None:
        """An actor that asks to be rung again at once, with nothing made durable, goes straight on.

        It may be reading its state into memory, which it would lose behind many other actors.
        """
        storage = actor.storage
        for _ in range(_MOST_RINGS_IN_A_TURN):
            flushes = storage.flushes
            self._deliver_alarm(actor)
            due_at = None if storage.will_be_deleted else storage.get_alarm()
            if due_at is None or due_at > self._host.now() or storage.flushes != flushes:
                return

    def _deliver_alarm(self, actor: Actor) -> None:
        storage = actor.storage
        before = storage.row()
        if before.alarm_at is None or before.alarm_at > self._host.now():
            return
        failure = None
        try:
            self._event(actor, "on-alarm", lambda sandbox: _run_handler(sandbox, "on-alarm"))
        except _HandlerFailed as error:
            failure = error
        if storage.will_be_deleted:
            due_at = None
        elif failure is None:
            after = storage.row()
            is_set = after.alarm_changes != before.alarm_changes
            storage.note_alarm(after.alarm_at if is_set else None, 0)
        elif (due_at := storage.get_alarm()) is None:
            storage.note_alarm(None, 0)
        else:
            pause = min(_FIRST_RETRY_MS << min(before.alarm_failures, 20), _LONGEST_RETRY_MS)
            due_at = max(due_at, self._host.now() + pause)
            storage.note_alarm(due_at, before.alarm_failures + 1)
        if failure:
            retry = "" if due_at is None else f"; again in {due_at - self._host.now():,} ms"
            log.error("%s: %s%s", escape_for_log(str(actor.address)), failure, retry)

    def _event(self, actor: Actor, kind: str, handler: Callable[[Sandbox], T]) -> T:
        if self._host.now() - actor.used_at >= IDLE_MS:
            actor.drop_instance()
        if actor.storage.row().version != self.program.digest:
            self._invoke(actor, "on-init", lambda sandbox: _run_handler(sandbox, "on-init"))
            if not actor.storage.is_deleted:
                actor.storage.note_version(self.program.digest)
        return self._invoke(actor, kind, handler)

    def _invoke(self, actor: Actor, kind: str, handler: Callable[[Sandbox], T]) -> T:
        # Each version of a class has an env of its own, even if the component is the same.
        if actor.sandbox is None or actor.sandbox.world.env is not self.component.env:
            actor.drop_instance()
            self._residence.make_room_for_instance(self.program.size)
            actor.sandbox = Sandbox(self.program, self._world(actor), self.budget)
        sandbox = actor.sandbox
        sandbox.budget = self.budget
        try:
            with actor.storage.event(self.budget.sql_s):
                return handler(sandbox)
        finally:
            actor.used_at = self._host.now()
            self.host_calls += sandbox.host_calls
            if sandbox.must_be_dropped:
                actor.drop_instance()
            if self.on_event:
                self.on_event(actor.address.id, kind, sandbox.fuel_used)

    def _call(self, address: Address, message: Message, deadline: float) -> Response:
        try:
            return self._host.call(address, message, deadline)
        finally:
            self._residence.wait_for_backup()

    def _world(self, actor: Actor) -> World:
        return World(
            actor.address,
            functools.partial(calls.call_all, self._host, self._call),
            self._host.now,
            self.component.env,
            self._outbound.fetch,
            self._host.may_block,
            actor.storage,
        )


def _run_handler(sandbox: Sandbox, export: str) -> None:
    try:
        case, error = sandbox.invoke(export)
    except Trap as trap:
        raise _HandlerFailed(f"{export} trapped: {trap}") from None
    if case == "err":
        raise _HandlerFailed(f"{export} failed: {escape_for_log(error)}")
