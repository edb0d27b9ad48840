"""The actors that carry out errands between Python workflows and their parents and children."""

from __future__ import annotations

from functools import partial

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._engine.times import later
from wkflow_runner._host.actors import Alarm
from wkflow_runner._host.host import CALL_TIMEOUT_S, Host
from wkflow_runner._instance.errands import Call, pause_ms, run_errand
from wkflow_runner._store.contract import Errands, Waiting

NAME = "_errands"
"""No call can reach a class of this name (A1)."""

_BATCH = 32
_AFTER_EVERY_INSTANCE = 2**62


class ErrandClass:
    """An `ActorClass` with one actor for each target, so that a busy one holds up only its own."""

    def __init__(self, errands: Errands, host: Host) -> None:
        self._errands = errands
        self._host = host
        errands.on_added = lambda target, due_at: host.wake(Address(NAME, str(target)), due_at)

    def answer(self, id: str, message: Message) -> Response:
        raise CallError("invalid-address", "no such actor class")

    def is_quick(self, message: Message) -> bool:
        return True

    def due(self, until: int, limit: int) -> list[Alarm]:
        due = self._errands.due(until, limit)
        return [Alarm(due_at, _AFTER_EVERY_INSTANCE + key, target) for due_at, key, target in due]

    def next_due_at(self, after: int, *, deletions: bool) -> int | None:
        return self._errands.next_due_at(after)

    def run_alarm(self, id: str) -> int | None:
        target, host = Address.split(id), self._host
        if any(waiting.errand.action == "tell" for waiting in self._due_for(target).values()):
            # Within one turn, the outcomes of many children wake their parent once.
            work = partial(self._run_all, target, "tell", host.answer)
            try:
                host.in_turn(target, work, monotonic() + CALL_TIMEOUT_S)
            except CallError:
                return host.now()
        self._run_all(target, None, host.call)
        return next((w.due_at for w in self._errands.first_for(target, 1).values()), None)

    def _due_for(self, target: Address) -> dict[int, Waiting]:
        now = self._host.now()
        firsts = self._errands.first_for(target, _BATCH)
        return {key: waiting for key, waiting in firsts.items() if waiting.due_at <= now}

    def _run_all(self, target: Address, action: str | None, call: Call) -> None:
        while not self._host.is_stopping:
            due = self._due_for(target).items()
            batch = {
                key: waiting for key, waiting in due if action in (None, waiting.errand.action)
            }
            if not batch:
                return
            left = [self._run(waiting, call) for waiting in batch.values()]
            self._errands.replace(list(batch), [waiting for waiting in left if waiting])

    def _run(self, waiting: Waiting, call: Call) -> Waiting | None:
        errand, tries = run_errand(waiting.errand, waiting.tries, call), waiting.tries + 1
        now = self._host.now()
        if errand is waiting.errand:
            return Waiting(errand, tries, later(now, pause_ms(tries)))
        return None if errand is None else Waiting(errand, 0, now)
