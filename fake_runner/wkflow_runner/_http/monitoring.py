"""``/healthz`` and ``/metrics``."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.types import ASGIApp, Receive, Scope, Send

from wkflow._core.clock import monotonic
from wkflow._core.gateway import Reply, refusal
from wkflow_runner._errors import DatabaseError
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._http import guards
from wkflow_runner._http.asgi import headers_of, send_reply
from wkflow_runner._http.settings import Settings

_CHECK_EVERY_S = 1.0
"""Anybody may ask, and a check may write to the disk."""
_LONGEST_CHECK_S = 5.0


def monitoring_routes(
    settings: Settings, find_problem: Callable[[], str | None], registry: CollectorRegistry
) -> dict[str, ASGIApp]:
    """``find_problem`` may block. What it gives is shown to callers who have no token."""
    return {"/healthz": _Health(find_problem), "/metrics": _Metrics(settings, registry)}


class _Health:
    def __init__(self, find_problem: Callable[[], str | None]) -> None:
        self._find_problem = find_problem
        self._check: asyncio.Future[str | None] | None = None
        self._checked_at = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        check = self._check
        if check is None or (check.done() and monotonic() - self._checked_at >= _CHECK_EVERY_S):
            check = self._check = asyncio.wrap_future(on_a_thread(self._find_problem))
            self._checked_at = monotonic()
        await asyncio.wait([check], timeout=_LONGEST_CHECK_S)
        problem = check.result() if check.done() else "the check has not ended"
        await send_reply(send, refusal(503, problem) if problem else refusal(200, "ok"))


class _Metrics:
    def __init__(self, settings: Settings, registry: CollectorRegistry) -> None:
        self._settings = settings
        self._registry = registry

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reply = guards.check(self._settings, headers_of(scope), for_admin=True)
        if reply is None:
            reply = await asyncio.wrap_future(on_a_thread(self._collect))
        await send_reply(send, reply)

    def _collect(self) -> Reply:
        try:
            text = generate_latest(self._registry)
        except DatabaseError as error:
            return refusal(500, str(error))
        return Reply(200, (("content-type", CONTENT_TYPE_LATEST),), text)
