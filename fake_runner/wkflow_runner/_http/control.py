"""The control API's plumbing: from a request to a route, and from its result to JSON."""

from __future__ import annotations

import asyncio
import dataclasses
import inspect
import json
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeAlias
from urllib.parse import unquote_to_bytes

import attrs
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from wkflow._core.fields import Fields
from wkflow._core.gateway import Reply
from wkflow_runner._errors import DatabaseError, ForkRefused, NoAnswer, UnknownInstance
from wkflow_runner._history.export import bytes_json
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._http import guards
from wkflow_runner._http.asgi import headers_of, read_body, send_reply
from wkflow_runner._http.connection import raw_connection
from wkflow_runner._http.settings import Settings
from wkflow_runner._runner.admin_client import OnlyStatus

Json: TypeAlias = dict[str, Any]
ControlRoute: TypeAlias = tuple[str, str, Callable[..., Any]]
"""A method, a path and a function, which gets `Fields` and the path's parameters.

It calls `Fields.finish` before it acts, and returns what JSON can hold. A plain function runs on
a thread and may block; a coroutine runs on the server's loop.
"""

PREFIX = "/control/v1"
MAX_BODY_BYTES = 64 * 2**20
_KEYS_REMEMBERED = 1_000

_HEADERS = (
    ("content-type", "application/json"),
    ("cache-control", "no-store"),
    ("wkflow-control", "1"),
)
_logger = logging.getLogger("wkflow_runner.http")


class NotFound(LookupError):
    """What a route is about does not exist on this runner."""


def control_routes(settings: Settings, table: Iterable[ControlRoute]) -> dict[str, ASGIApp]:
    by_path: dict[str, dict[str, Callable[..., Any]]] = defaultdict(dict)
    for method, path, function in table:
        by_path[PREFIX + path][method] = function
    by_path["/control/{rest:path}"] = {}
    return {path: _Endpoint(settings, functions) for path, functions in by_path.items()}


@attrs.frozen
class _Endpoint:
    settings: Settings
    by_method: Mapping[str, Callable[..., Any]]
    _replies: dict[tuple[bytes, bytes], asyncio.Future[Reply]] = attrs.Factory(dict)
    """By path and ``Idempotency-Key``, those of the latest POSTs that had one."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = guards.check(self.settings, headers_of(scope), for_admin=True)
        await send_reply(send, refused or await self._answer(scope, receive))

    async def _answer(self, scope: Scope, receive: Receive) -> Reply:
        try:
            unquote_to_bytes(scope["raw_path"]).decode()
        except UnicodeDecodeError:  # The router has mended it, into another id.
            return _error(400, "the path is not UTF-8")
        if not self.by_method:
            return _error(404, f"no such route; the control API is under {PREFIX}")
        function = self.by_method.get(scope["method"])
        if function is None:
            return _error(405, f"this route takes {' or '.join(self.by_method)}")
        body = await read_body(headers_of(scope), receive, MAX_BODY_BYTES)
        if body is None:
            return _error(413, f"the body is larger than {MAX_BODY_BYTES} bytes")

        def run() -> Any:
            return function(_fields(scope, body), **scope["path_params"])

        async def reply() -> Reply:
            try:
                if inspect.iscoroutinefunction(function):
                    return _json(200, await run())
                return await asyncio.wrap_future(on_a_thread(lambda: _json(200, run())))
            except Exception as error:
                return _explain(error)

        connection = raw_connection(scope).connection
        connection.working = True
        try:
            return await self._once(scope, reply)
        finally:
            connection.working = False

    def _once(self, scope: Scope, reply: Callable[[], Awaitable[Reply]]) -> Awaitable[Reply]:
        """A POST whose key is known gets the first one's reply, and does nothing."""
        key = (scope["raw_path"], headers_of(scope).get(b"idempotency-key", b""))
        if scope["method"] != "POST" or not key[1]:
            return reply()
        if key not in self._replies:
            if len(self._replies) >= _KEYS_REMEMBERED:
                del self._replies[next(iter(self._replies))]
            self._replies[key] = asyncio.ensure_future(reply())
        return asyncio.shield(self._replies[key])


def _fields(scope: Scope, body: bytes) -> Fields:
    """Fields in the wrong place are refused: ignored, they could widen what a DELETE removes."""
    method, query = scope["method"], scope["query_string"]
    if method == "POST":
        if query:
            raise ValueError("a POST takes its fields in its body, as JSON")
        return Fields.parse(body)
    if body:
        raise ValueError(f"a {method} takes its fields in its query")
    return Fields(QueryParams(query), "the query")


def _explain(error: Exception) -> Reply:
    match error:
        case UnknownInstance() | NotFound():
            return _error(404, str(error))
        case ForkRefused():
            steps = [{"position": position, "name": name} for position, name in error.steps]
            return _json(409, {"error": str(error), "steps": steps})
        case OnlyStatus(status=status):
            shown = {**dataclasses.asdict(status), "output": bytes_json(status.output)}
            return _json(409, {"error": str(error), "status": shown})
        case NoAnswer():
            return _error(502, str(error))
        case DatabaseError():
            return _error(500, str(error))
        case ValueError() | TypeError():
            return _error(400, str(error))
        case RuntimeError() | TimeoutError():
            return _error(409, str(error))
    _logger.error("a control request failed", exc_info=error)
    return _error(500, f"{type(error).__name__}: {error}")


def _error(status: int, message: str) -> Reply:
    return _json(status, {"error": message})


def _json(status: int, value: object) -> Reply:
    return Reply(status, _HEADERS, json.dumps(value).encode() + b"\n")
