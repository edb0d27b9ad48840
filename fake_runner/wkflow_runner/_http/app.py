"""The ASGI application: the guards, then the inspector, the control API or a call."""

from __future__ import annotations

import asyncio

from starlette.types import Receive, Scope, Send

from wkflow_runner._http import control, guards, inspector
from wkflow_runner._http.asgi import ClientLeft, send_reply
from wkflow_runner._http.calls import Exchange
from wkflow_runner._http.connection import Line
from wkflow_runner._http.site import Site


async def handle(site: Site, scope: Scope, receive: Receive, send: Send) -> None:
    line: Line = scope["state"]["line"]
    try:
        await _dispatch(site, line, scope, receive, send)
    except (ClientLeft, asyncio.CancelledError):
        # uvicorn would log either as a bug in the application. This task ends here in any case.
        line.abort()


async def _dispatch(site: Site, line: Line, scope: Scope, receive: Receive, send: Send) -> None:
    token, base_path = site.settings.token, site.settings.base_path
    headers = dict(reversed(scope["headers"]))  # Of a repeated header, the first counts.
    path: str = scope["raw_path"].decode("latin-1")
    path = path[len(base_path) :] if path.startswith(f"{base_path}/") else ""

    refused = guards.check_host(headers, token)
    if path in inspector.PATHS and scope["method"] in ("GET", "HEAD"):
        # The page holds no data, and is what asks for the token.
        await send_reply(send, refused or inspector.asset(path))
        return

    refused = refused or guards.check_caller(headers, token)
    if path.startswith("/control/"):
        await send_reply(send, refused or await control.serve(site, line, scope, headers, receive))
        return

    query: str = scope["query_string"].decode("latin-1")
    target = f"{path}?{query}" if query else path
    await Exchange(site, scope, line, headers).serve(target, refused, receive, send)
