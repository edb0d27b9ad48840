"""Serving routes on a thread of its own."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Coroutine, Mapping
from typing import Any, TypeVar

from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from wkflow_runner._http.asgi import ClientLeft
from wkflow_runner._http.connection import raw_connection
from wkflow_runner._http.listener import Listener, bind
from wkflow_runner._http.settings import Settings

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

T = TypeVar("T")


class BackgroundServer:
    """It answers by the time it is made.

    ``routes`` are tried in order, and ``default`` gets all else. Each applies its own guards.
    """

    def __init__(
        self, settings: Settings, routes: Mapping[str, ASGIApp], default: ASGIApp | None = None
    ) -> None:
        bound = bind(settings.host, settings.port)
        self.port: int = bound.getsockname()[1]
        self.url = settings.url(self.port)
        self.listener = Listener(bound, _make_app(routes, default), settings.tls)
        self._closing = threading.RLock()
        self._loop = new_event_loop()
        self._thread = threading.Thread(target=self._run, name="wkflow-http", daemon=True)
        self._thread.start()
        try:
            self.wait_for(self.listener.accept())
        except BaseException:
            self.close()
            raise

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """Run it on the server's loop."""
        with self._closing:
            if not self._thread.is_alive():
                work.close()
                raise RuntimeError("the server is closed")
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        """Stop. Calls that are under way get a second to finish; nothing else is waited for."""
        with self._closing:
            if self._thread.is_alive():
                try:
                    self.wait_for(self.listener.close())
                finally:
                    self._loop.call_soon_threadsafe(self._loop.stop)
                    self._thread.join()

    def _run(self) -> None:
        try:
            self._loop.run_forever()
        finally:
            self._loop.close()


def _make_app(routes: Mapping[str, ASGIApp], default: ASGIApp | None) -> ASGIApp:
    table = [Route(path, app) for path, app in routes.items()]
    router = Router(table, redirect_slashes=False, default=default)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await router(scope, receive, send)
        except (ClientLeft, asyncio.CancelledError):
            # uvicorn would log either as a bug in the application. This task ends here anyway.
            raw_connection(scope).abort()

    return app
