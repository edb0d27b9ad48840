"""The CPU time of one request to the gateway: ``python -m gateway.measure``.

A front has 50 ms. What is timed is a new instance and one relay of a start, by the thread's CPU
clock. The imports are written in Python here and are native in a real host, so their share is
shown apart.
"""

from __future__ import annotations

import statistics
import time
from typing import Any
from unittest import mock

from wasmtime.component import _enter, _linker

from conformance.drivers.wasm.host import Reply, load
from gateway.builder import build
from gateway.host.front import FrontHost

_REQUESTS = 200
_ENV = {"WKFLOW_TOKEN": "0123456789abcdef" * 4, "WKFLOW_CLASSES": "orders"}
_HEADERS = [("authorization", f"Bearer {_ENV['WKFLOW_TOKEN']}".encode())]
_START = "/call/orders/o-1/wasmkeep-workflow/v1/start"
_FRAME = bytes(60)


def time_one(front: FrontHost) -> tuple[float, float]:
    """The milliseconds that a request took: without the imports, and with them."""
    in_imports = 0.0

    def timed_import(*arguments: Any) -> Any:
        nonlocal in_imports
        entered = time.thread_time()
        try:
            return _enter.catch_exceptions(*arguments)
        finally:
            in_imports += time.thread_time() - entered

    # Every import passes through here, and so does the costly conversion of its values.
    with mock.patch.object(_linker, "catch_exceptions", timed_import):
        started = time.thread_time()
        response = front.handle("POST", _START, _HEADERS, [b"item=book"])
        whole = time.thread_time() - started
    if (response.status, response.body) != (200, _FRAME):
        raise RuntimeError(f"the request was not relayed: {response}")
    return (whole - in_imports) * 1000, whole * 1000


def main() -> None:
    front = FrontHost(load(build()), _ENV, lambda _call: Reply(200, [], _FRAME))
    times = [time_one(front) for _ in range(_REQUESTS)]
    print(f"ms of CPU, {_REQUESTS} requests   first  median     p99")
    for label, column in zip(
        ("the component", "with the imports"), zip(*times, strict=True), strict=True
    ):
        p99 = statistics.quantiles(column, n=100)[-1]
        print(f"{label:24}{column[0]:7.1f} {statistics.median(column):7.1f} {p99:7.1f}")


if __name__ == "__main__":
    main()
