"""A runner served for tests and development, with the whole control API and network faults."""

from __future__ import annotations

import ssl
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from wkflow_runner._http import BackgroundServer, Settings
from wkflow_runner._http.control import control_routes
from wkflow_runner._http.inspector import inspector_routes
from wkflow_runner._runner.runner import Runner
from wkflow_runner._testing.gateway import FaultyGateway
from wkflow_runner._testing.request_log import LoggedRequest
from wkflow_runner._testing.routes import KitRoutes
from wkflow_runner._wasm.component import Component

if TYPE_CHECKING:  # At run time, `_http` is the first to miss it, and names the extra.
    from starlette.types import ASGIApp


def serve(
    runner: Runner,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    token: str | None = None,
    tls: ssl.SSLContext | None = None,
    front: Component | None = None,
) -> Server:
    """Serve a runner. It answers by the time this returns. Port 0 picks a free one."""
    return Server(runner, Settings(host, port, token, token, tls), front)


class Server:
    """A served runner, from `Runner.serve`. Closing it leaves the runner open.

    Its methods mirror the network routes of the control API, and are safe from any thread.
    """

    def __init__(self, runner: Runner, settings: Settings, front: Component | None = None) -> None:
        self._gateway = gateway = FaultyGateway(runner, settings, front)
        self._control = KitRoutes(runner, gateway)
        routes: dict[str, ASGIApp] = {
            "/call/{rest:path}": gateway,
            **control_routes(settings, self._control.table()),
            **inspector_routes(settings, gateway),
        }
        self._server = BackgroundServer(settings, routes, gateway)
        self._control.listener = self._server.listener
        self.port = self._server.port
        self.url = self._server.url
        """The base URL for clients."""

    def add_faults(self, faults: Iterable[Mapping[str, Any]]) -> None:
        """Append to the script of network faults, in the form that the control API takes."""
        self._gateway.faults.add(faults)

    def faults(self) -> list[dict[str, Any]]:
        """The script, with how many requests each fault has ``matched``."""
        return self._gateway.faults.to_json()

    def clear_faults(self, address: str | None = None) -> None:
        self._gateway.faults.clear(address)

    def requests(self, address: str | None = None) -> list[LoggedRequest]:
        """The latest requests from clients, oldest first; or only those for ``class/id``."""
        return self._gateway.log.read(address)

    def close_idle_connections(self, address: str | None = None) -> int:
        """Close them all, or those last used for ``class/id``, and return how many."""
        return self._server.wait_for(self._server.listener.close_idle(address))

    def refuse_connections(self, for_ms: int | None = None) -> None:
        """Begin an outage, which lasts that long or until `accept_connections`."""
        self._server.wait_for(self._server.listener.refuse(for_ms))

    def accept_connections(self) -> None:
        self._server.wait_for(self._server.listener.accept())

    def close(self) -> None:
        """Stop. Calls that are under way get a second to finish; nothing else is waited for."""
        self._server.close()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Server {self.url}>"


def show_reload_error(server: Server, error: str) -> None:
    """Have the control API, and so the inspector, say why the latest edit is not served."""
    server._control.reload_error = error
