"""A client's life within one case: a case's operations, as requests to its driver."""

from __future__ import annotations

import os
import ssl
from collections.abc import Mapping
from typing import Any

import httpx

from wkflow._core.endpoint import find_endpoint
from wkflow_conformance._cases.model import Operation
from wkflow_conformance._cases.notation import to_bytes
from wkflow_conformance._cases.outcomes import Outcome
from wkflow_conformance._driver import Driver
from wkflow_conformance._stage import Stage

_DECIMAL = frozenset({"timeout_ms", "retries"})
_HTTP_TIMEOUT_S = 30


class Session:
    def __init__(self, driver: Driver, stage: Stage, settings: Mapping[str, Any]) -> None:
        self._driver = driver
        self._stage = stage
        self._settings = settings
        self._opened: Outcome | None = None

    def perform(self, step: Operation) -> list[Outcome]:
        if step.do == "http":
            return [self.request(step.arguments["line"])]
        if step.do == "open" or self._opened is None:
            (self._opened,) = self._driver.ask(self._open(step.arguments.get("client", {})))
        # A client that was refused its settings stands for every operation that it never made.
        if step.do == "open" or self._opened["result"] != "ok":
            return [self._opened] * len(step.expect)
        arguments = dict(step.arguments)
        if step.do == "statuses":
            del arguments["id"]
        return self._driver.ask(self._encode(step.do, arguments), len(step.expect))

    def _open(self, changes: Mapping[str, Any]) -> dict[str, str]:
        # A server's URL and token are the user's own text, not a case's notation.
        given = self._stage.client_settings
        settings = {k: v for k, v in {**self._settings, **changes}.items() if k not in given}
        return self._encode("open", settings) | {k: os.fsencode(v).hex() for k, v in given.items()}

    def _encode(self, op: str, arguments: Mapping[str, Any]) -> dict[str, str]:
        request = {"op": op}
        for key, value in arguments.items():
            if key in _DECIMAL:
                request[key] = str(value)
            elif value is not False:
                texts = value if isinstance(value, list) else [value]
                request[key] = ",".join(to_bytes(self._stage.fill(text)).hex() for text in texts)
        return request

    def request(self, line: str) -> Outcome:
        """A request that the suite sends itself, with no client in between."""
        method, _, target = to_bytes(self._stage.fill(line)).decode().partition(" ")
        given = self._stage.client_settings
        endpoint = find_endpoint(given["url"], given.get("token", ""))
        try:
            response = httpx.request(
                method,
                endpoint.url + target,
                headers={"Authorization": f"Bearer {endpoint.token}"} if endpoint.token else {},
                verify=ssl.create_default_context(cafile=given.get("ca_file")),
                trust_env=not endpoint.is_loopback,
                timeout=_HTTP_TIMEOUT_S,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return {"result": "no answer", "reason": str(error)}
        return {
            "result": "http",
            "status": response.status_code,
            "relayed": response.headers.get("wkflow-relayed") == "1",
            "call_error": response.headers.get("wkflow-call-error"),
            "body": response.content,
        }
