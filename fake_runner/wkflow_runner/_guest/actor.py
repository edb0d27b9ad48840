"""The exports that a built workflow and a keeper share. Each is one event of one actor."""

from __future__ import annotations

import functools

from componentize_py_types import Err
from wit_world.imports import actors, storage, wasi_http_types

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._errors import BadSetting, DatabaseError
from wkflow_runner._guest import incoming, index, relay, sql
from wkflow_runner._guest.host import GuestHost
from wkflow_runner._guest.stopwatch import stopwatch
from wkflow_runner._guest.store import Store
from wkflow_runner._instance.calls import Calls
from wkflow_runner._instance.records import Row
from wkflow_runner._log import log
from wkflow_runner._records import migrations, trouble
from wkflow_runner._records.schema import COMPONENT_FORMAT

HOST = GuestHost()

_OUTSIDER = Response(403, b"only other actors may use this workflow\n")
_RESERVED = Response(400, f"ids that begin {relay.ID_PREFIX} are reserved\n".encode())


class Actor:
    """A subclass says what happens when the instance is due for a run."""

    store: Store

    def run(self, row: Row, now: int) -> None:
        raise NotImplementedError

    def answer(self, own: Address, message: Message) -> Response:
        return Calls(own.class_name, self.store, HOST).answer(own.id, message)

    def answer_as_system(self, own: Address, message: Message) -> Response | None:
        """For the actors with reserved ids."""
        return relay.answer(own, message, self.store, HOST)

    def took_over(self) -> None:
        """Told when this version finds the tables of another."""

    def handle(
        self, request: wasi_http_types.IncomingRequest, out: wasi_http_types.ResponseOutparam
    ) -> None:
        with request:
            try:
                response = self._answer_request(request)
            except ConnectionError as error:
                response = Response(400, f"{error}\n".encode())
            except CallError as error:
                response = Response(413, f"{error}\n".encode())
            except (DatabaseError, BadSetting) as error:
                log.error("%s", error)
                response = Response(500, f"{error}\n".encode())
            kind = "application/octet-stream" if response.status == 200 else "text/plain"
            headers = (("content-type", kind), *response.headers)
            incoming.respond(out, response.status, headers, response.body)

    def on_init(self) -> None:
        try:
            is_new = _open_tables() == 0
            self.store.forget(is_empty=is_new)
            if not is_new:
                self.took_over()
        except DatabaseError as error:
            raise Err(str(error)) from None

    def on_alarm(self) -> None:
        stopwatch.start()
        try:
            self._ring(own_address())
        except (DatabaseError, BadSetting) as error:
            self.store.forget()
            raise Err(str(error)) from None  # The host rings again, after a backoff.

    def on_websocket_open(self, conn: int, path: str) -> None:
        raise Err("a workflow takes no WebSockets")

    def on_websocket_message(self, conn: int, msg: object) -> None:
        """None was opened."""

    def on_websocket_close(self, conn: int, code: int, reason: str) -> None:
        """None was opened."""

    def _answer_request(self, request: wasi_http_types.IncomingRequest) -> Response:
        with request.headers() as fields:
            headers = {name.lower(): value.decode("latin-1") for name, value in fields.entries()}
        own, store = own_address(), self.store
        store.begin_event(is_alarm=False)
        try:
            if "x-wasmkeep-caller" not in headers:
                return _OUTSIDER
            method, path = incoming.method(request), request.path_with_query() or ""
            body = b"".join(incoming.chunks(request)) if method == "POST" else b""
            message = Message(method, path, body, tuple(headers.items()))
            if own.id in trouble.IDS:
                return index.answer(message, HOST.now()) or _RESERVED
            if own.id.startswith(relay.ID_PREFIX):
                return self.answer_as_system(own, message) or _RESERVED
            return self.answer(own, message)
        finally:
            if not own.id.startswith(relay.ID_PREFIX):
                self._delete_if_empty()  # The host may have made it just for this request.

    def _ring(self, own: Address) -> None:
        store = self.store
        store.begin_event(is_alarm=True)
        if own.id.startswith(relay.CARRIER):
            return relay.carry(own, store, HOST)
        if own.id.startswith(relay.MAILBOX):
            return relay.tend_mailbox(own, store, HOST)
        row, now = store.row, HOST.now()
        if row is not None:
            row = store.follow_the_clock(row, now)
        if relay.is_due(store.outbox_due_at, now):
            relay.hand_over(own, store, HOST)  # A run gets an event of its own.
        elif row is not None and store.due_at(row) <= now:
            if row.standing.is_over:
                Calls(own.class_name, store, HOST).delete_after_retention(row, now)
            else:
                self.run(row, now)
        store.end_alarm()
        return self._delete_if_empty()

    def _delete_if_empty(self) -> None:
        if self.store.is_empty:
            storage.delete_self()


def _open_tables() -> int:
    """Give the format that they had."""
    sql.tables.cache_clear()
    format = sql.query("PRAGMA user_version")[0][0] if sql.tables() else 0
    if format > COMPONENT_FORMAT:
        raise DatabaseError(
            f"its tables are of format {format}, and this component knows only up to "
            f"{COMPONENT_FORMAT}: build it with a newer wkflow"
        )
    if format == 0 and "wasmkeep_wf" in sql.tables():
        raise DatabaseError("it was started by WasmKeep's own runner: use another class name")
    if format == 1:
        sql.tables().update(sql.OUR_TABLES)
        sql.commit(migrations.for_component(own_address()), durably=False)
    return int(format)


@functools.cache
def own_address() -> Address:
    own = actors.self_address()
    return Address(own.class_, own.name)
