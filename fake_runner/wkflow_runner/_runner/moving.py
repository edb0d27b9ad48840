"""Moving the manual clock on one instance's behalf, but never past a wait for an event."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message
from wkflow_runner._engine.children import ANY_CHILD
from wkflow_runner._history.catalog import Catalog, unknown_instance
from wkflow_runner._host.clock import NEVER
from wkflow_runner._host.host import Host
from wkflow_runner._host.manual import ManualScheduler
from wkflow_runner._log import escape_for_log, log

_MAX_WAKE_UPS = 10_000
_MAX_WAKE_UPS_FOR_A_STATUS = 1_000
_POLLS_BEFORE_A_HINT = 3
_MAX_COUNTED = 1_000
_COMPLETED = wire.encode_status("completed")[: 4 + len("completed")]
"""How such a frame begins."""


class Mover:
    def __init__(self, host: Host, manual: ManualScheduler, catalog: Catalog) -> None:
        self._host = host
        self._manual = manual
        self._catalog = catalog
        self._polls: Counter[tuple[Address, int]] | None = Counter()

    def run_until_blocked(self, address: Address) -> wire.Status:
        def move() -> wire.Status:
            moment = self._move(address, _MAX_WAKE_UPS)
            if moment == NEVER:
                raise RuntimeError(f"{address} sleeps until the end of time")
            if moment is not None:
                raise RuntimeError(
                    f"{address} woke {_MAX_WAKE_UPS} times "
                    "without finishing or waiting for an event"
                )
            status = self._status(address)
            if status is None:
                raise unknown_instance(address)
            return status

        return self._manual.alone(move)

    def skip_sleeps(self, address: Address) -> None:
        """What the automatic clock does before a status call."""
        self._manual.if_alone(partial(self._move, address, _MAX_WAKE_UPS_FOR_A_STATUS))

    def note_poll(self, address: Address, frame: bytes) -> None:
        """Say, once, that a program polls an instance that only the clock can move on."""
        polls, key = self._polls, (address, self._host.now())
        if polls is None or frame.startswith(_COMPLETED):
            return
        if len(polls) > _MAX_COUNTED:
            polls.clear()
        polls[key] += 1
        if polls[key] % _POLLS_BEFORE_A_HINT or self._manual.put_off:
            return
        try:
            status = wire.decode_status(frame)
        except wire.MalformedFrame:
            return
        if not (status.is_finished or status.waiting_for):
            self._polls = None
            log.warning(
                "%s is being polled, but goes on only when the manual clock is moved: "
                "advance the clock, or use the clock auto",
                escape_for_log(str(address)),
            )

    def _move(self, address: Address, most: int) -> int | None:
        """Give the time that it would have moved to next, or ``None`` if it is blocked."""
        for _ in range(most):
            moment = self._next_move(address)
            if moment is None or moment == NEVER:
                return moment
            self._manual.move_to(moment)
            if address in self._manual.put_off and most == _MAX_WAKE_UPS_FOR_A_STATUS:
                break
        return self._next_move(address)

    def _next_move(self, address: Address) -> int | None:
        wake_ups = list(self._wake_ups(address))
        deadlines = [moment for moment, cause in wake_ups if cause == "event"]
        # A parent's timeout would end its child's wait for an event too.
        causes = ("sleep",) if deadlines else ("sleep", "children")
        moment = min((moment for moment, cause in wake_ups if cause in causes), default=None)
        if moment is not None and deadlines and moment >= min(deadlines):
            return None
        return moment

    def _wake_ups(self, root: Address) -> Iterator[tuple[int, str]]:
        """When the instance, and each child that it waits for, next runs, and what it waits on."""
        seen, left = {root}, [root]
        while left:
            address = left.pop()
            status, instance = self._status(address), self._catalog._instance(address)
            if status is not None and status.is_held:  # No time that passes will mend it.
                yield NEVER, "event"
                continue
            if status is None or (status.is_finished and not (instance and instance.undoing)):
                if address != root:  # Its outcome is on the way.
                    yield self._manual.next_due_at(), "sleep"
                continue
            alarm = self._manual.alarm_of(address)
            if status.waiting_for or (instance and instance.waiting_for is not None):
                yield alarm, "event"
            elif instance and instance.waiting_for_children:
                yield alarm, "children"
                children = [child for child in self._awaited_by(address) if child not in seen]
                seen.update(children)
                left += children
            else:
                yield alarm, "sleep"

    def _awaited_by(self, parent: Address) -> Iterator[Address]:
        """Its unfinished children. A detached one counts only if the present wait may be for it."""
        history = self._catalog.history(*parent)
        ended, awaited = {event.name for event in history.events}, history.positions[-1].name
        for link in (p.child for p in history.positions if p.child):
            child = Address(link.class_name, link.id)
            if link.event not in ended and (
                not link.detached or awaited in (ANY_CHILD, str(child))
            ):
                yield child

    def _status(self, address: Address) -> wire.Status | None:
        ask = partial(self._host.answer_plainly, address, Message(*wire.STATUS))
        try:
            response = self._manual.in_turn(address, ask)
            return wire.decode_status(response.body) if response.status == 200 else None
        except (CallError, wire.MalformedFrame):
            return None
