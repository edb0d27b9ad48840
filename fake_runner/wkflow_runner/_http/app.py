"""The ASGI application."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping

from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from wkflow_runner._http.asgi import ClientLeft
from wkflow_runner._http.connection import raw_connection
from wkflow_runner._http.settings import Settings


def make_app(settings: Settings, routes: Mapping[str, ASGIApp], default: ASGIApp | None) -> ASGIApp:
    """``routes`` are tried in order, and ``default`` gets all else. Each applies its own guards."""
    under_base = [Route(settings.base_path + path, app) for path, app in routes.items()]
    router = Router(under_base, redirect_slashes=False, default=default)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await router(scope, receive, send)
        except (ClientLeft, asyncio.CancelledError):
            # uvicorn would log either as a bug in the application. This task ends here anyway.
            raw_connection(scope).abort()

    return app
