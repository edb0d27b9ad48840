"""The server of a worker: keepers' posts, and monitoring."""

from __future__ import annotations

from starlette.types import Receive, Scope, Send

from wkflow._core.address import Address, check_address
from wkflow._core.call import CallError
from wkflow._core.gateway import Reply, refusal
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._http import guards
from wkflow_runner._http.asgi import headers_of, send_reply
from wkflow_runner._http.metrics import RunMetrics
from wkflow_runner._http.monitoring import monitoring_routes
from wkflow_runner._http.server import BackgroundServer
from wkflow_runner._http.settings import Settings
from wkflow_runner._records.workers import DUE, QUEUED_HEADER
from wkflow_runner._worker.worker import Worker


def serve_worker(
    worker: Worker, runs: RunLimit, settings: Settings, metrics: RunMetrics
) -> BackgroundServer:
    # A gateway that is away is no fault of the worker's, and a restart would lose its results.
    def find_problem() -> str | None:
        return "stopping" if worker.is_stopping else None

    routes = monitoring_routes(settings, find_problem, metrics.registry)
    due = _Due(worker, runs, settings)
    return BackgroundServer(settings, {f"{DUE}{{address:path}}": due, **routes})


class _Due:
    def __init__(self, worker: Worker, runs: RunLimit, settings: Settings) -> None:
        self._worker = worker
        self._runs = runs
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = guards.check(self._settings, headers_of(scope), for_admin=False)
        await send_reply(send, refused or self._take(scope))

    def _take(self, scope: Scope) -> Reply:
        address = Address.split(scope["path_params"]["address"])
        try:
            check_address(*address)
        except CallError as error:
            return refusal(400, error.detail)
        if scope["method"] != "POST":
            return refusal(405, "use POST", ("allow", "POST"))
        if address.class_name not in self._worker.classes:
            return refusal(404, "this worker does not serve that class")
        if self._worker.is_stopping:
            return refusal(503, "this worker is stopping")
        if QUEUED_HEADER.encode() in headers_of(scope) and self._runs.waiting:
            return refusal(202, "it is left to the worker that has it")
        self._worker.wake(address, 0)
        return refusal(202, "it will be claimed when there is room")
