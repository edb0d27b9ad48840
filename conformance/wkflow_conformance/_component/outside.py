"""The actor through which a component's effects reach the suite."""

from __future__ import annotations

import json
from collections import Counter

from wkflow._core.call import Message, Response
from wkflow_conformance._script import Notes
from wkflow_runner._host.actors import Alarm
from wkflow_runner.orders import Ledger


class Outside:
    """An `ActorClass` with no alarms: the ledger of ``orders``, and the observer of ``script``."""

    def __init__(self, ledger: Ledger, notes: Notes) -> None:
        self._ledger = ledger
        self._notes = notes
        self.cuts = Counter[str]()
        """How many more attempts at each step are to end in a trap."""

    def answer(self, id: str, message: Message) -> Response:
        if message.path == "/record":
            key, _, entry = message.body.decode().partition(" ")
            try:
                return Response(200, self._ledger.record(key, entry).encode())
            except ConnectionError as error:
                return Response(500, str(error).encode())
        if message.path == "/run":
            return Response(200, json.dumps(self._notes.begin_run()).encode())
        name, key = json.loads(message.body)
        calls = self._notes.note_effect(name, key)
        return Response(200, json.dumps([calls, self.is_cut(name)]).encode())

    def is_cut(self, name: str) -> bool:
        """Ask once for each attempt."""
        self.cuts[name] -= 1
        return self.cuts[name] >= 0

    def is_quick(self, message: Message) -> bool:
        return True

    def run_alarm(self, id: str) -> None:
        return None

    def due(self, until: int, limit: int) -> list[Alarm]:
        return []

    def next_due_at(self, after: int, *, deletions: bool) -> None:
        return None
