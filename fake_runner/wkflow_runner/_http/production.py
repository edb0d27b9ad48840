"""The server of ``serve --production``. It has nothing of the test kit."""

from __future__ import annotations

from starlette.types import ASGIApp

from wkflow_runner._http.calls import Gateway
from wkflow_runner._http.control import control_routes
from wkflow_runner._http.inspector import inspector_routes
from wkflow_runner._http.metrics import InstanceMetrics, RunMetrics
from wkflow_runner._http.monitoring import monitoring_routes
from wkflow_runner._http.records import RecordRoutes
from wkflow_runner._http.server import BackgroundServer
from wkflow_runner._http.settings import Settings
from wkflow_runner._runner.runner import Runner
from wkflow_runner._wasm.component import Component


def serve_production(
    runner: Runner, settings: Settings, front: Component | None, metrics: RunMetrics
) -> BackgroundServer:
    """Serve a runner until it is closed."""
    core, gateway = runner.core, Gateway(runner, settings, front)
    metrics.registry.register(InstanceMetrics(core.catalog, core.classes))
    routes: dict[str, ASGIApp] = {
        "/call/{rest:path}": gateway,
        **monitoring_routes(settings, core.find_problem, metrics.registry),
        **control_routes(settings, RecordRoutes(runner).table()),
        **inspector_routes(settings, gateway),
    }
    server = BackgroundServer(settings, routes, gateway)
    core.closers.append(server.close)
    return server
