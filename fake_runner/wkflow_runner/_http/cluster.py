"""The inspector for a cluster. The page talks to this server, which alone has the admin token."""

from __future__ import annotations

import asyncio
import dataclasses
import time

from starlette.types import Receive, Scope, Send

from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.call import CallError
from wkflow._core.gateway import Reply, is_admin_target, parse_call, refusal, relay, reply_for
from wkflow_runner._host.clock import real_now
from wkflow_runner._host.host import CALL_TIMEOUT_S
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._http import guards
from wkflow_runner._http.asgi import headers_of, read_body, send_reply, target_of
from wkflow_runner._http.control import Json, control_routes
from wkflow_runner._http.inspector import inspector_routes
from wkflow_runner._http.records import SharedRoutes
from wkflow_runner._http.server import BackgroundServer
from wkflow_runner._http.settings import Settings
from wkflow_runner._runner.cluster import Cluster


def serve_cluster(cluster: Cluster, port: int, page_token: str) -> BackgroundServer:
    """Serve on loopback until it is closed. Only whoever has ``page_token`` can use it."""
    settings = Settings("127.0.0.1", port, page_token, page_token)
    calls = _Calls(settings, cluster)
    routes = {
        **control_routes(settings, _Routes(cluster).table()),
        **inspector_routes(settings, calls),
    }
    return BackgroundServer(settings, routes, calls)


class _Routes(SharedRoutes):
    most_children = 10  # Each is a call.

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster.catalog, cluster.admin)
        self._cluster = cluster

    def about(self) -> Json:
        cluster = self._cluster
        about = {"clock": "real", "now": real_now(), "classes": cluster.classes}
        return {**about, "gateway": cluster.url, "not_listed": sorted(cluster.without_index)}


@dataclasses.dataclass(frozen=True)
class _Calls:
    """Passes the page's starts, events and cancels on to the gateway."""

    settings: Settings
    cluster: Cluster

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = guards.check(self.settings, headers_of(scope), for_admin=True)
        await send_reply(send, refused or await self._answer(scope, receive))

    async def _answer(self, scope: Scope, receive: Receive) -> Reply:
        target = target_of(scope)
        if is_admin_target(target):
            return refusal(403, "the inspector passes on only a client's calls")
        body = await read_body(headers_of(scope), receive, MAX_BODY_BYTES)
        if body is None:
            return reply_for(CallError("too-large"))
        call = parse_call(scope["method"], target, body, time.monotonic() + CALL_TIMEOUT_S)
        if isinstance(call, Reply):
            return call
        return await asyncio.wrap_future(on_a_thread(lambda: relay(self.cluster.transport, call)))
