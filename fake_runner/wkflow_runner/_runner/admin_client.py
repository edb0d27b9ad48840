"""The operator's side of an instance's admin routes, over any way of making a call."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import urlencode

import attrs

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.errors import answer_text
from wkflow_runner._errors import NoAnswer, RepairRefused
from wkflow_runner._history.catalog import unknown_instance
from wkflow_runner._history.history import History
from wkflow_runner._instance import admin
from wkflow_runner._instance.outbox import UNKNOWN
from wkflow_runner._instance.records import Row
from wkflow_runner._log import escape_for_log
from wkflow_runner._records import reading, rows
from wkflow_runner._records.packing import unpack

Steps: TypeAlias = list[tuple[int, str]]
"""The position and the name of each."""

_READS_OF_A_CHANGING_RECORD = 5


class OnlyStatus(RuntimeError):
    """The instance is there, but its class is not of our making."""

    def __init__(self, address: Address, status: wire.Status) -> None:
        super().__init__(
            f"{escape_for_log(str(address))} is {status.state}, but its class keeps no record "
            "that wkflow can read or repair"
        )
        self.status = status


class _Changed(Exception):
    """What has been read of a record does not belong together."""


@attrs.frozen
class AdminClient:
    """Its methods raise `UnknownInstance`, `OnlyStatus` and `NoAnswer`."""

    call: Callable[[Address, Message], Response]
    can_fork: Callable[[str], bool] = lambda class_name: False

    def row(self, address: Address) -> Row:
        return rows.row_of(self._page(address, "instance")[0])

    def history(self, address: Address) -> History:
        """The instance may go on meanwhile. What it adds is left out."""
        for _ in range(_READS_OF_A_CHANGING_RECORD):
            try:
                return self._read_history(address)
            except _Changed:
                continue
        raise NoAnswer(f"{escape_for_log(str(address))} restarted each time that it was read")

    def resume(self, address: Address, *, is_preview: bool = False) -> Steps:
        """Give the steps that run again, or raise `RepairRefused`."""
        ask = partial(self.ask, address, "GET" if is_preview else "POST", "resume")
        read = -1
        while (response := ask()).status == admin.STILL_READING:
            if int(response.body) == read:
                raise NoAnswer(f"{escape_for_log(str(address))} is too large to be read")
            read = int(response.body)
        return [(index, name) for index, name in self._done(address, response, "resumed")["steps"]]

    def delete(
        self, address: Address, state: str | None = None, *, is_preview: bool = False
    ) -> str:
        """Give the state that it had, or raise `RepairRefused`, also if that is not ``state``."""
        response = self.ask(address, "GET" if is_preview else "POST", "delete", state=state)
        return str(self._done(address, response, "deleted")["state"])

    def absence(self, address: Address) -> Exception:
        """What to raise for an actor that has no record to give."""
        response = self.make_call(address, Message(*wire.STATUS))
        try:
            if response.status == 200:
                return OnlyStatus(address, wire.decode_status(response.body))
        except wire.MalformedFrame:
            pass
        return unknown_instance(address)

    def ask(self, address: Address, method: str, route: str, **query: object) -> Response:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        path = wire.ADMIN_PREFIX + route + (f"?{given}" if given else "")
        response = self.make_call(address, Message(method, path))
        if response.status in (200, admin.STILL_READING, admin.REFUSED):
            return response
        if response.body == UNKNOWN.body:
            raise unknown_instance(address)
        if response.body == b"not a workflow path\n":
            raise self.absence(address)
        problem = f"{address} answered {response.status}: {answer_text(response.body)}"
        raise NoAnswer(escape_for_log(problem))

    def make_call(self, address: Address, message: Message) -> Response:
        try:
            return self.call(address, message)
        except CallError as error:
            raise NoAnswer(escape_for_log(f"the call to {address} gave {error}")) from error

    def _read_history(self, address: Address) -> History:
        row = self.row(address)

        def page(part: str, after: int) -> list[Any]:
            found = self._page(address, part, after)
            return [one for one in found if part != "positions" or one[0] < row.positions]

        input, progress = (self._page(address, part)[0][0] for part in ("input", "progress"))
        history = reading.history_from_pages(row, input, progress, page)
        if self.row(address).run_id != row.run_id:
            raise _Changed
        events = tuple(
            attrs.evolve(event, taken_by=None) if (event.taken_by or 0) >= row.positions else event
            for event in history.events
        )
        return attrs.evolve(history, events=events)

    def _page(self, address: Address, part: str, after: int = reading.START) -> list[Any]:
        data = bytearray()
        lengths: set[int] = set()
        while len(lengths) < 2:
            body = self.ask(address, "GET", "record", part=part, after=after, offset=len(data)).body
            length = int.from_bytes(body[:8], "big")
            lengths.add(length)
            data += body[8:]
            if lengths == {len(data)}:
                return list(unpack(bytes(data)))
        raise _Changed

    def _done(self, address: Address, response: Response, verb: str) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(response.body)
        if response.status == 200:
            return answer
        message = f"{address} cannot be {verb}: it {answer['reason']}"
        if (at := answer["fork_at"]) is not None and self.can_fork(address.class_name):
            names = shlex.join([*address, f"{address.id}-fork"])
            words = f"--at {at} -- {names}" if address.id[0] == "-" else f"{names} --at {at}"
            message += f". To go on from there: wkflow-runner fork {words}"
        elif at is not None:
            message += ". A component's instance cannot be forked, so start a new one"
        raise RepairRefused(escape_for_log(message))
