"""The control API's plumbing: from a request to a route, and from its result to JSON."""

from __future__ import annotations

import asyncio
import inspect
import json
import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from starlette.datastructures import QueryParams
from starlette.routing import compile_path
from starlette.types import Receive, Scope

from wkflow._core.fields import Fields
from wkflow._core.gateway import Reply
from wkflow_runner._errors import DatabaseError, ForkRefused, UnknownInstance
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._http.asgi import read_body
from wkflow_runner._http.connection import Line
from wkflow_runner._http.routes import ROUTES, NotFound
from wkflow_runner._http.site import Site

PREFIX = "/control/v1"
MAX_BODY_BYTES = 64 * 2**20

_ROUTES = [(method, compile_path(PREFIX + path)[0], route) for method, path, route in ROUTES]
_HEADERS = (
    ("content-type", "application/json"),
    ("cache-control", "no-store"),
    ("wkflow-control", "1"),
)
_logger = logging.getLogger("wkflow_runner.http")


async def serve(
    site: Site, line: Line, scope: Scope, headers: Mapping[bytes, bytes], receive: Receive
) -> Reply:
    try:
        path = unquote_to_bytes(scope["raw_path"]).decode().removeprefix(site.settings.base_path)
    except UnicodeDecodeError:
        return _error(400, "the path is not UTF-8")
    found = {
        method: (route, match.groupdict())
        for method, pattern, route in _ROUTES
        if (match := pattern.fullmatch(path))
    }
    if not found:
        return _error(404, f"no such route; the control API is under {PREFIX}")
    if scope["method"] not in found:
        return _error(405, f"this route takes {' or '.join(found)}")
    route, parameters = found[scope["method"]]

    body = await read_body(headers, receive, MAX_BODY_BYTES)
    if body is None:
        return _error(413, f"the body is larger than {MAX_BODY_BYTES} bytes")

    def run() -> Any:
        return route(site, _fields(scope, body), **parameters)

    line.connection.working = True
    try:
        if inspect.iscoroutinefunction(route):
            return _json(200, await run())
        return await asyncio.wrap_future(on_a_thread(lambda: _json(200, run())))
    except Exception as error:
        return _explain(error)
    finally:
        line.connection.working = False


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
