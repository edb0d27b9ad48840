"""The exports of a built workflow. Each is one event of one actor."""

from __future__ import annotations

import functools

from componentize_py_types import Err
from wit_world.imports import actors, storage, wasi_http_types

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._engine.settings import Config
from wkflow_runner._errors import DatabaseError
from wkflow_runner._guest import courier, incoming, snapshot, sql
from wkflow_runner._guest.host import Host
from wkflow_runner._guest.loading import load_workflow
from wkflow_runner._guest.settings import BadSetting, read_config
from wkflow_runner._guest.stopwatch import stopwatch
from wkflow_runner._guest.store import Store
from wkflow_runner._guest.tables import FORMAT_VERSION, SCHEMA
from wkflow_runner._instance import current  # noqa: F401 (a step may import it)
from wkflow_runner._instance.calls import WorkflowClass
from wkflow_runner._log import log

_OUTSIDER = Response(403, b"only other actors may use this workflow\n")
_HOST = Host()
_WORKFLOW = load_workflow()
_OWN_CONFIG = read_config(_WORKFLOW, lambda name: None)


class IncomingHandler:
    def handle(
        self, request: wasi_http_types.IncomingRequest, out: wasi_http_types.ResponseOutparam
    ) -> None:
        with request:
            try:
                response = _answer(request)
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


class WitWorld:
    def on_init(self) -> None:
        try:
            _open_tables()
        except DatabaseError as error:
            raise Err(str(error)) from None

    def on_alarm(self) -> None:
        stopwatch.start()
        try:
            _run_alarm(_own_address())
        except (DatabaseError, BadSetting) as error:
            raise Err(str(error)) from None  # The host rings again, after a backoff.

    def on_websocket_open(self, conn: int, path: str) -> None:
        raise Err("a workflow takes no WebSockets")

    def on_websocket_message(self, conn: int, msg: object) -> None:
        """None was opened."""

    def on_websocket_close(self, conn: int, code: int, reason: str) -> None:
        """None was opened."""


def _open_tables() -> None:
    [[version]] = sql.query("PRAGMA user_version")
    if version > FORMAT_VERSION:
        raise DatabaseError(
            f"its tables are of format {version}, and this component knows only up to "
            f"{FORMAT_VERSION}: build it with a newer wkflow"
        )
    if version == 0:
        if sql.query("PRAGMA table_info(wasmkeep_wf)"):
            raise DatabaseError("it was started by WasmKeep's own runner: use another class name")
        sql.commit([(statement, ()) for statement in SCHEMA], durably=False)


def _answer(request: wasi_http_types.IncomingRequest) -> Response:
    with request.headers() as fields:
        headers = {name.lower(): value.decode("latin-1") for name, value in fields.entries()}
    address = _own_address()
    store = Store(address)
    is_courier = address.id.startswith(courier.ID_PREFIX)
    try:
        if "x-wasmkeep-caller" not in headers:
            return _OUTSIDER
        method, path = incoming.method(request), request.path_with_query() or ""
        body = b"".join(incoming.chunks(request)) if method == "POST" else b""
        message = Message(method, path, body, tuple(headers.items()))
        if is_courier:
            return courier.answer(message, _HOST)
        # No setting bears on a status or an event, so a bad one does not stop them.
        needs_config = wire.operation_of(message.method, path) in ("start", "cancel")
        config = read_config(_WORKFLOW, _HOST.env) if needs_config else _OWN_CONFIG
        return _workflow_class(address, config, store).answer(address.id, message)
    finally:
        if store.row is None and (not is_courier or courier.is_idle()):
            storage.delete_self()  # The host has made this actor just for the request.


def _run_alarm(address: Address) -> None:
    if address.id.startswith(courier.ID_PREFIX):
        courier.run_alarm(_HOST)
        return
    store, now = Store(address), _HOST.now()
    if store.row is None:
        storage.delete_self()
        return
    store.note_alarm_rang(now)
    standing = store.row.standing
    if store.parcels_due_at is not None and store.parcels_due_at <= now:
        courier.hand_over(address.class_name, store, _HOST)  # A run gets an event of its own.
    elif store.parcels_due_at is not None and standing.is_over:
        standing = standing._replace(due_at=max(standing.due_at, store.parcels_due_at))
    else:
        _workflow_class(address, read_config(_WORKFLOW, _HOST.env), store).run_alarm(address.id)
    if store.row is not None and store.alarm_at is None:
        store.commit([], standing, durably=False)  # Ringing has used the alarm up.


def _workflow_class(address: Address, config: Config, store: Store) -> WorkflowClass:
    return WorkflowClass(address.class_name, _WORKFLOW, config, store, _HOST)


@functools.cache
def _own_address() -> Address:
    own = actors.self_address()
    return Address(own.class_, own.name)


snapshot.finish()
