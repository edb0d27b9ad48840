"""Moving the manual clock on one instance's behalf, but never past a wait for an event."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message
from wkflow_runner._actors import relay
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


class _WakeUp(NamedTuple):
    """When an instance next runs, and what it waits on."""

    at: int
    cause: Literal["sleep", "children", "event", "aside"]


_ASIDE = _WakeUp(NEVER, "aside")
"""Of an instance that the clock is not moved for."""

Family: TypeAlias = dict[Address, _WakeUp]
"""An instance and, while it waits for children, those and theirs."""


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
        family: Family = {}
        free_moves = 0
        for _ in range(most):
            # Looking at every child before every move would take time with their number squared.
            if free_moves and self._is_still_unblocked(address, family):
                moment: int | None = self._manual.next_due_at()
                free_moves -= 1
            else:
                family = self._family_of(address)
                moment = _next_move(family)
                needs_only_time = all(one.cause in ("sleep", "children") for one in family.values())
                free_moves = len(family) - 1 if needs_only_time else 0
            if moment is None or moment == NEVER:
                return moment
            self._manual.move_to(moment)
            if address in self._manual.put_off and most == _MAX_WAKE_UPS_FOR_A_STATUS:
                break
        return _next_move(self._family_of(address))

    def _is_still_unblocked(self, root: Address, family: Family) -> bool:
        """Whether the family still needs only time to pass. Only those that just ran can change."""
        for address in self._manual.ran_in_the_move:
            if address in family:
                # One that only slept may now wait for children that the family lacks.
                if self._wake_up(address, root).cause not in ("sleep", family[address].cause):
                    return False
            elif address.class_name != relay.NAME:
                return False
        return not self._manual.put_off

    def _family_of(self, root: Address) -> Family:
        family: Family = {}
        left = [root]
        while left:
            address = left.pop()
            family[address] = wake_up = self._wake_up(address, root)
            if wake_up.cause == "children":
                for child, is_awaited in self._unfinished_children(address):
                    if child not in family:
                        family[child] = _ASIDE
                        left += [child] if is_awaited else []
        return family

    def _wake_up(self, address: Address, root: Address) -> _WakeUp:
        status, instance = self._status(address), self._catalog._instance(address)
        if status is not None and status.is_held:  # No time that passes will mend it.
            return _WakeUp(NEVER, "event")
        if status is None or (status.is_finished and not (instance and instance.undoing)):
            # A child's outcome is on the way.
            return _ASIDE if address == root else _WakeUp(self._manual.next_due_at(), "sleep")
        alarm = self._manual.alarm_of(address)
        if status.waiting_for or (instance and instance.waiting_for is not None):
            return _WakeUp(alarm, "event")
        return _WakeUp(alarm, "children" if instance and instance.waiting_for_children else "sleep")

    def _unfinished_children(self, parent: Address) -> Iterator[tuple[Address, bool]]:
        """Each with whether it is awaited. A detached one is, if the present wait may be for it."""
        history = self._catalog.history(*parent)
        ended, awaited = {event.name for event in history.events}, history.positions[-1].name
        for link in (p.child for p in history.positions if p.child):
            child = Address(link.class_name, link.id)
            if link.event not in ended:
                yield child, not link.detached or awaited in (ANY_CHILD, str(child))

    def _status(self, address: Address) -> wire.Status | None:
        ask = partial(self._host.answer_plainly, address, Message(*wire.STATUS))
        try:
            response = self._manual.in_turn(address, ask)
            return wire.decode_status(response.body) if response.status == 200 else None
        except (CallError, wire.MalformedFrame):
            return None


def _next_move(family: Family) -> int | None:
    deadlines = [at for at, cause in family.values() if cause == "event"]
    # A parent's timeout would end its child's wait for an event too.
    causes = ("sleep",) if deadlines else ("sleep", "children")
    moment = min((at for at, cause in family.values() if cause in causes), default=None)
    if moment is not None and deadlines and moment >= min(deadlines):
        return None
    return moment
