"""A runner served on a thread of its own."""

from __future__ import annotations

import asyncio
import functools
import ssl
import sys
import threading
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any, TypeVar

from wkflow_runner._http import app
from wkflow_runner._http.listener import Listener, bind
from wkflow_runner._http.request_log import Seen
from wkflow_runner._http.settings import Settings
from wkflow_runner._http.site import Site
from wkflow_runner._runner.runner import Runner
from wkflow_runner._wasm.component import Component

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

T = TypeVar("T")


def serve(
    runner: Runner,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    token: str | None = None,
    tls: ssl.SSLContext | None = None,
    base_path: str = "",
    front: Component | None = None,
) -> Server:
    """Serve a runner. It answers by the time this returns. Port 0 picks a free one."""
    return Server(runner, Settings(host, port, token, tls, base_path), front)


class Server:
    """A served runner, from `Runner.serve`. Closing it leaves the runner open.

    Its methods mirror the network routes of the control API, and are safe from any thread.
    """

    def __init__(self, runner: Runner, settings: Settings, front: Component | None = None) -> None:
        handle = runner.core.components.front(front, runner.core.call) if front else None
        bound = bind(settings.host, settings.port)
        self.port: int = bound.getsockname()[1]
        self.url = settings.url(self.port)
        """The base URL for clients."""

        self._site = site = Site(runner, settings, handle)
        site.listener = Listener(bound, functools.partial(app.handle, site), settings.tls)
        self._closing = threading.RLock()
        self._loop = new_event_loop()
        self._thread = threading.Thread(target=self._run, name="wkflow-http", daemon=True)
        self._thread.start()
        try:
            self.accept_connections()
        except BaseException:
            self.close()
            raise

    def add_faults(self, faults: Iterable[Mapping[str, Any]]) -> None:
        """Append to the script of network faults, in the form that the control API takes."""
        self._site.script.add(faults)

    def faults(self) -> list[dict[str, Any]]:
        """The script, with how many requests each fault has ``matched``."""
        return self._site.script.to_json()

    def clear_faults(self, address: str | None = None) -> None:
        self._site.script.clear(address)

    def requests(self, address: str | None = None) -> list[Seen]:
        """The latest requests from clients, oldest first; or only those for ``class/id``."""
        return self._site.log.read(address)

    def close_idle_connections(self, address: str | None = None) -> int:
        """Close them all, or those last used for ``class/id``, and return how many."""
        return self._wait_for(self._site.listener.close_idle(address))

    def refuse_connections(self, for_ms: int | None = None) -> None:
        """Begin an outage, which lasts that long or until `accept_connections`."""
        self._wait_for(self._site.listener.refuse(for_ms))

    def accept_connections(self) -> None:
        self._wait_for(self._site.listener.accept())

    def close(self) -> None:
        """Stop. Calls that are under way get a second to finish; nothing else is waited for."""
        with self._closing:
            if self._thread.is_alive():
                try:
                    self._wait_for(self._site.listener.close())
                finally:
                    self._loop.call_soon_threadsafe(self._loop.stop)
                    self._thread.join()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Server {self.url}>"

    def _run(self) -> None:
        try:
            self._loop.run_forever()
        finally:
            self._loop.close()

    def _wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        with self._closing:
            if not self._thread.is_alive():
                work.close()
                raise RuntimeError("the server is closed")
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
