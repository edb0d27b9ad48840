"""A keeper's word to a worker that an instance is due."""

from __future__ import annotations

import contextlib
import re
import zlib
from collections.abc import Callable
from urllib.parse import quote, urlsplit

from componentize_py_types import Err
from wit_world.imports import outgoing_handler
from wit_world.imports import wasi_http_types as http

from wkflow._core.address import Address
from wkflow_runner._guest.loop import wait
from wkflow_runner._records import workers

Env = Callable[[str], str | None]

_LONGEST_WAIT_S = 0.5
"""The keeper answers no call meanwhile."""


def worker_urls(address: Address, env: Env) -> list[str]:
    """In the order in which this instance tries them."""
    urls = (env("WKFLOW_WORKER_URL") or "").replace(",", " ").split()
    first = zlib.crc32(address.id.encode()) % (len(urls) or 1)
    return urls[first:] + urls[:first]


def post(urls: list[str], turn: int, address: Address, env: Env, is_queued: bool) -> str | None:
    """Give the reason, if the worker did not take it. Any caller may be shown that."""
    if not urls:
        return "WKFLOW_WORKER_URL is not set"
    try:
        request = _request(urls[turn % len(urls)], address, env("WKFLOW_WORKER_TOKEN"), is_queued)
    except (Err, ValueError):
        return "WKFLOW_WORKER_URL or WKFLOW_WORKER_TOKEN is malformed"
    with contextlib.ExitStack() as resources:
        try:
            body = request.body()
            future = resources.enter_context(outgoing_handler.handle(request, None))
            http.OutgoingBody.finish(body, None)
        except Err as refusal:
            return _words(refusal.value)
        with future.subscribe() as answered:
            wait([answered], _LONGEST_WAIT_S)
        outcome = future.get()
        if outcome is None:
            return "timed out"
        if isinstance(outcome.value, Err):
            return _words(outcome.value.value)
        status = resources.enter_context(outcome.value.value).status()
    reasons = {202: None, 401: "wrong WKFLOW_WORKER_TOKEN", 404: "it does not serve this class"}
    return reasons.get(status, f"HTTP {status}")


def _request(
    url: str, address: Address, token: str | None, is_queued: bool
) -> http.OutgoingRequest:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query:
        raise ValueError(url)
    headers = [("content-length", b"0")]
    if is_queued:
        headers.append((workers.QUEUED_HEADER, b"1"))
    if token:
        headers.append(("authorization", f"Bearer {token.strip()}".encode()))
    request = http.OutgoingRequest(http.Fields.from_list(headers))
    request.set_method(http.Method_Post())
    request.set_scheme(http.Scheme_Http() if parts.scheme == "http" else http.Scheme_Https())
    request.set_authority(parts.netloc)
    request.set_path_with_query(f"{parts.path.rstrip('/')}{workers.DUE}{quote(str(address))}")
    return request


def _words(error_code: object) -> str:
    return " ".join(re.findall("[A-Z][a-z]*", type(error_code).__name__)[2:]).lower()
