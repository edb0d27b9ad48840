"""``wasmkeep:actor``: the functions that the host offers an actor, and their signatures."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from wkflow._core.call import CallError, Message
from wkflow._core.clock import monotonic
from wkflow_runner._wasm.calls import TENANT
from wkflow_runner._wasm.context import Context
from wkflow_runner._wasm.limits import CALL_ANSWER_BYTES, CALLS_AT_ONCE, Trap
from wkflow_runner._wasm.sql_rules import SQLError
from wkflow_runner._wasm.storage import Storage
from wkflow_runner._wasm.wasi_io import Case

_Request = tuple[str, str, list[tuple[str, str]], bytes]

# Types as `signatures.describe` writes them. wasmtime does not check those of Python functions.
_HEADERS = "list<tuple<string, string>>"
_REQUEST = f"record<method: string, path: string, headers: {_HEADERS}, body: list<u8>>"
_OUTCOME = (
    f"result<record<status: u16, headers: {_HEADERS}, body: list<u8>>, "
    "variant<invalid-address: string, reentrant: _, too-large: _, timeout: _, failed: string>>"
)
_VALUES = "list<variant<null: _, integer: s64, real: f64, text: string, blob: list<u8>>>"
_SQL_ERROR = (
    "record<kind: enum<syntax, constraint, bind, multiple-statements, quota-exceeded, "
    "not-allowed, internal>, message: string>"
)
_ROWS = f"record<columns: list<string>, values: list<{_VALUES}>>"
_MESSAGE = "variant<text: string, binary: list<u8>>"
_EXEC = f"(string, {_VALUES}) -> result<u64, {_SQL_ERROR}>"
_DURABLE = f"() -> result<_, {_SQL_ERROR}>"

EXPORTS = {
    "on-init": "() -> result<_, string>",
    "on-alarm": "() -> result<_, string>",
    "on-websocket-open": "(u64, string) -> result<_, string>",
    "on-websocket-message": f"(u64, {_MESSAGE}) -> _",
    "on-websocket-close": "(u64, u16, string) -> _",
}


def _stored(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, *arguments: method(context.world.storage, *arguments)


def _sql(method: Callable[..., Any]) -> Callable[..., Case]:
    def run(context: Context, *arguments: Any) -> Case:
        try:
            return "ok", method(context.world.storage, *arguments)
        except SQLError as error:
            return "err", error.args

    return run


def _call_many(context: Context, calls: list[tuple[str, _Request]]) -> list[Case]:
    if len(calls) > CALLS_AT_ONCE:
        return [("err", ("failed", f"call-many takes at most {CALLS_AT_ONCE} calls"))] * len(calls)
    began = monotonic()
    messages = [
        (address, Message(method, path, body, tuple(headers)))
        for address, (method, path, headers, body) in calls
    ]
    outcomes = context.world.call(messages, context.calls_deadline)
    # A callee that has begun runs to its end. Its caller still gets the time to handle the timeout.
    if began < context.calls_deadline < monotonic():
        context.deadline += monotonic() - context.calls_deadline
    cases: list[Case] = []
    room = CALL_ANSWER_BYTES
    for outcome in outcomes:
        if isinstance(outcome, CallError):
            cases.append(("err", (outcome.kind, outcome.detail)))
        elif len(outcome.body) > room:
            cases.append(("err", ("too-large", None)))
        else:
            room -= len(outcome.body)
            cases.append(("ok", (outcome.status, outcome.headers, outcome.body)))
    return cases


def unsupported(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise Trap(f"it used {what}, which the fake runner does not have")

    return refuse


_websockets = unsupported("websockets")

FUNCTIONS: dict[str, dict[str, tuple[str, Callable[..., Any]]]] = {
    "types": {},
    "storage": {
        "exec": (_EXEC, _sql(Storage.exec)),
        "exec-durable": (_EXEC, _sql(Storage.exec_durable)),
        "query": (f"(string, {_VALUES}) -> result<{_ROWS}, {_SQL_ERROR}>", _sql(Storage.query)),
        "delete-self": ("() -> _", _stored(Storage.delete_later)),
        "delete-self-durable": (_DURABLE, _sql(Storage.delete_now)),
        "flush": (_DURABLE, _sql(Storage.flush)),
    },
    "alarms": {
        "set-alarm": ("(u64) -> _", _stored(Storage.set_alarm)),
        "get-alarm": ("() -> option<u64>", _stored(Storage.get_alarm)),
        "clear-alarm": ("() -> _", lambda context: context.world.storage.set_alarm(None)),
    },
    "actors": {
        "call": (
            f"(string, {_REQUEST}) -> {_OUTCOME}",
            lambda context, address, request: _call_many(context, [(address, request)])[0],
        ),
        "self-address": (
            "() -> record<tenant: string, class: string, name: string>",
            lambda context: (TENANT, *context.world.address),
        ),
    },
    "calls": {"call-many": (f"(list<tuple<string, {_REQUEST}>>) -> list<{_OUTCOME}>", _call_many)},
    "env": {
        "get": ("(string) -> option<string>", lambda context, name: context.world.env.get(name))
    },
    "websockets": {
        "send": (
            f"(u64, {_MESSAGE}) -> result<_, variant<unknown-connection: _, backpressure: _>>",
            _websockets,
        ),
        "close": ("(u64, u16, string) -> _", _websockets),
        "connections": ("() -> list<u64>", lambda _: []),
    },
}
