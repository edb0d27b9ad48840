"""An instance's answers to its callers (R1 to R5, and X). They need none of the workflow's code."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl

from wkflow._core import wire
from wkflow._core.address import Address, check_sizes
from wkflow._core.call import Message, Response
from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, FINISHED, Standing
from wkflow_runner._instance import admin, outbox
from wkflow_runner._instance.closing import close, log_change, new_run_id
from wkflow_runner._instance.records import ActiveRun, Parent, Row
from wkflow_runner._instance.seams import InstanceHost, Store
from wkflow_runner._log import escape_for_log, log

PARENT_HEADER = "wkflow-parent"
"""In a start, the parent that makes it. In the answer, the parent that the instance has."""
JUST_STARTED = wire.encode_status("running")

_OPERATIONS = {**wire.OPERATIONS, wire.KEYED_EVENT: "keyed event", wire.PROGRESS: "progress"}
_NAME = re.compile(r"(?:^|&)name=([^&]*)")
_KEY = re.compile(r"(?:^|&)key=([^&]*)")
_HEX = re.compile(r"[0-9a-fA-F]*")

_NOT_A_PATH = Response(404, b"not a workflow path\n")
_NO_NAME = Response(400, b"event name missing\n")
_BAD_KEY = Response(400, b"event key must be 1 to %d bytes\n" % wire.MAX_KEY_BYTES)
_RECORDED = Response(200)


class Calls:
    """The instances of one class. A call may come while a run is under way."""

    def __init__(self, name: str, store: Store, host: InstanceHost) -> None:
        self.name = name
        self.store = store
        self.host = host
        self.active_runs: dict[str, ActiveRun] = {}
        """By id. An entry is made with the instance's lock held."""

    def answer(self, id: str, message: Message) -> Response:
        path, _, query = message.path.partition("?")
        operation = _OPERATIONS.get((message.method, path))
        address = Address(self.name, id)
        if operation is None:
            return self._answer_operator(address, message.method, path, query)
        if operation == "status":  # It only reads, so it never waits for the lock.
            row = self.store.find(address)
            if row is None or (message.headers and not _is_meant(row, message)):
                return outbox.UNKNOWN
            return Response(200, status_frame(row.standing, row.positions))
        with self.host.lock_of(id):
            row = self.store.find(address)
            if operation == "start":
                return self._start(address, row, message)
            if operation in ("event", "keyed event"):
                return self._add_event(row, query, operation == "keyed event", message.body)
            if row is None or not _is_meant(row, message):
                return outbox.UNKNOWN
            if operation == "progress":
                return Response(200, wire.encode_progress(self.store.progress(row)))
            return Response(200, status_frame(self._cancel(row), row.positions))

    def delete_after_retention(self, row: Row, now: int) -> None:
        self.store.delete(row, now)
        log.info("%s: deleted after its retention", escape_for_log(str(row.address)))

    def _answer_operator(self, address: Address, method: str, path: str, query: str) -> Response:
        route = admin.ROUTES.get((method, path))
        if route is None:
            return _NOT_A_PATH
        with self.host.lock_of(address.id):
            row = self.store.find(address)
            if row is None:
                return outbox.UNKNOWN
            # A run that has ended it may be listed for a moment longer.
            is_running = address.id in self.active_runs and not row.standing.is_over
            given = dict(parse_qsl(query))
            return route(admin.Asked(self.store, row, given, is_running, self.host.now()))

    def _start(self, address: Address, row: Row | None, message: Message) -> Response:
        parent = Parent.parse(dict(message.headers).get(PARENT_HEADER)) if message.headers else None
        if row is None:
            run_id, now = new_run_id(), self.host.now()
            row = Row(address, 0, run_id, run_id, parent, 0, Standing("running", now), now, now)
            self.store.create(row, message.body)
            log_change(address, None, row.standing)
            frame = JUST_STARTED
        else:
            frame = status_frame(row.standing, row.positions)
        return Response(200, frame, ((PARENT_HEADER, str(row.parent or "none")),) if parent else ())

    def _add_event(self, row: Row | None, query: str, has_key: bool, payload: bytes) -> Response:
        name = _event_name(query)
        if name is None:
            return _NO_NAME
        key = _from_hex(_KEY, query) if has_key else None
        if has_key and not (key and len(key) <= wire.MAX_KEY_BYTES):
            return _BAD_KEY
        if row is None:
            return outbox.UNKNOWN
        if key and self.store.has_key(row, key):
            return _RECORDED
        # An instance that is cleaning up after a cancel may still wait for a child.
        is_outcome = name.startswith(CHILD_EVENT_PREFIX)
        if row.standing.is_over if is_outcome else row.standing.state in FINISHED:
            return outbox.FINISHED
        if not (is_outcome and self.store.has_event(row, name)):
            self.store.add_event(row, name, payload, key, self.host.now())
            if run := self.active_runs.get(row.address.id):
                run.got_event = True
        return _RECORDED

    def _cancel(self, row: Row) -> Standing:
        if row.standing.state in FINISHED:
            return row.standing
        # Only a run can tell whether there is anything to clean up or to undo.
        now = self.host.now()
        standing = Standing("cancelled", now, undoing="", cancelled_at=now)
        close(row, self.store.open(row), standing, now)
        if run := self.active_runs.get(row.address.id):
            run.was_cancelled = True
        return standing


def _is_meant(row: Row, message: Message) -> bool:
    headers = dict(message.headers)
    child, run_id = headers.get(outbox.CHILD_HEADER), headers.get(outbox.RUN_HEADER)
    if run_id is not None:
        return run_id == row.run_id and not row.standing.is_over
    return child is None or (row.parent is not None and row.parent.event == child)


def status_frame(s: Standing, positions: int) -> bytes:
    return wire.encode_status(s.state, s.wake_at, s.waiting_for, s.output, s.error, positions)


def _event_name(query: str) -> str | None:
    name = _from_hex(_NAME, query)
    if name is None:
        return None
    check_sizes(b"", name)
    try:
        return name.decode()
    except UnicodeDecodeError:
        return None


def _from_hex(parameter: re.Pattern[str], query: str) -> bytes | None:
    found = parameter.search(query)
    # bytes.fromhex alone would let spaces through.
    if found is None or len(found[1]) % 2 or not _HEX.fullmatch(found[1]):
        return None
    return bytes.fromhex(found[1])
