"""The Python drivers, with the ``calls`` that the client made added to each reply.

Another's server shows the suite no requests, so this is where the trace of a failure gets them.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import wkflow
from wkflow._core.endpoint import call_target
from wkflow.http import AsyncHTTPTransport, HTTPTransport
from wkflow_conformance._cases.notation import show_body
from wkflow_conformance._python.driver import Asynchronous, Blocking, Reply, serve


class Recording(Blocking):
    """It stands between the client and its HTTP transport, which still retries as it would."""

    transport_type: Any = HTTPTransport

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[dict[str, str]] = []

    def open(self, class_name: str | bytes, settings: dict[str, Any]) -> Any:
        timeout = {"timeout": settings.pop("timeout")} if "timeout" in settings else {}
        self._http = self.transport_type(**settings)
        return super().open(class_name, {**timeout, "transport": self})

    def close(self, client: Any) -> None:
        super().close(self._http)

    def notes(self) -> Reply:
        calls, self._calls = self._calls, []
        return {"calls": calls}

    def call(self, request: wkflow.Request) -> Any:
        with self._noting(request) as note:
            return note(self._http.call(request))

    @contextlib.contextmanager
    def _noting(self, request: wkflow.Request) -> Iterator[Callable[[wkflow.Answer], Any]]:
        call = {"sent": f"{request.method} {call_target(request)}{show_body(request.body)}"}
        self._calls.append(call)

        def note(answer: wkflow.Answer) -> wkflow.Answer:
            header = "" if answer.retry_after is None else f" [retry-after: {answer.retry_after}]"
            call["got"] = f"{answer.status}{header}{show_body(answer.body)}"
            return answer

        try:
            yield note
        except wkflow.CallError as error:
            call["got"] = f"call error {error}"
            raise


class AsyncRecording(Recording, Asynchronous):
    transport_type = AsyncHTTPTransport

    async def call(self, request: wkflow.Request) -> Any:
        with self._noting(request) as note:
            return note(await self._http.call(request))


if __name__ == "__main__":
    serve(AsyncRecording() if sys.argv[1] == "async" else Recording())
