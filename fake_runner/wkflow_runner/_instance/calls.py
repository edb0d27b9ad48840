"""An instance's side of the four operations (R1 to R5)."""

from __future__ import annotations

import re

from wkflow._core import wire
from wkflow._core.address import Address, check_sizes
from wkflow._core.call import Message, Response
from wkflow_runner._engine.attempts import was_interrupted
from wkflow_runner._engine.conclusion import cancelled
from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, FINISHED, Standing
from wkflow_runner._instance.records import Parent, Row
from wkflow_runner._instance.runs import PARENT_HEADER, Runs, log_change, new_run_id

_NAME_PARAMETER = re.compile(r"(?:^|&)name=([^&]*)")
_HEX = re.compile(r"[0-9a-fA-F]*")

_NOT_A_PATH = Response(404, b"not a workflow path\n")
_UNKNOWN = Response(404, b"no such workflow instance\n")
_NO_NAME = Response(400, b"event name missing\n")
_FINISHED = Response(409, b"the workflow instance has finished\n")
_RECORDED = Response(200)
_JUST_STARTED = wire.encode_status("running")


class WorkflowClass(Runs):
    """The instances of one workflow. The caller of each method holds the instance's turn."""

    def answer(self, id: str, message: Message) -> Response:
        path, _, query = message.path.partition("?")
        operation = wire.operation_of(message.method, path)
        if operation is None:
            return _NOT_A_PATH
        name = _event_name(query) if operation == "event" else ""
        if name is None:
            return _NO_NAME
        address = Address(self.name, id)
        row = self.store.find(address)
        if operation == "start":
            return self._start(address, row, message)
        if row is None:
            return _UNKNOWN
        if operation == "event":
            return self._add_event(row, name, message.body)
        standing = row.standing
        if operation == "cancel" and standing.state not in FINISHED:
            standing = self._cancel(row)
        return Response(200, _status_frame(standing, row.positions))

    def _start(self, address: Address, row: Row | None, message: Message) -> Response:
        parent = Parent.parse(dict(message.headers).get(PARENT_HEADER)) if message.headers else None
        # The header comes back only if this instance will tell that parent of its end.
        is_child = parent is not None and (row is None or row.parent == parent)
        headers = ((PARENT_HEADER, str(parent)),) if is_child else ()
        if row is not None:
            return Response(200, _status_frame(row.standing, row.positions), headers)
        now = self.host.now()
        self.store.create(address, new_run_id(), message.body, parent, now)
        log_change(address, None, Standing("running", now))
        return Response(200, _JUST_STARTED, headers)

    def _add_event(self, row: Row, name: str, payload: bytes) -> Response:
        if row.standing.state in FINISHED:
            return _FINISHED
        # An errand may bring a child's outcome twice.
        if not (name.startswith(CHILD_EVENT_PREFIX) and self.store.has_event(row, name)):
            self.store.add_event(row, name, payload, self.host.now())
        return _RECORDED

    def _cancel(self, row: Row) -> Standing:
        journal, now = self.store.open(row), self.host.now()
        must_undo = row.standing.undoing is not None or any(
            p.undoable and (p.state == "done" or was_interrupted(p)) for p in journal.positions
        )
        standing = cancelled(must_undo, self.config, now)
        self.close(row, journal, standing, now)
        return standing


def _status_frame(s: Standing, positions: int) -> bytes:
    return wire.encode_status(s.state, s.wake_at, s.waiting_for, s.output, s.error, positions)


def _event_name(query: str) -> str | None:
    found = _NAME_PARAMETER.search(query)
    # bytes.fromhex alone would let spaces through.
    if found is None or len(found[1]) % 2 or not _HEX.fullmatch(found[1]):
        return None
    name = bytes.fromhex(found[1])
    check_sizes(b"", name)
    try:
        return name.decode()
    except UnicodeDecodeError:
        return None
