"""The CPU time of one request to the gateway: ``python -m gateway.measure``.

A front has 50 ms. What is measured is a new instance and one relay of a start: the component's own
share by its fuel, and all of it by the thread's CPU clock. The imports are written in Python here,
and are native in a real host.
"""

from __future__ import annotations

import statistics
import time
from pathlib import Path

from conformance.drivers.wasm.host import Reply, guest
from wkflow._core.call import Message
from wkflow_runner._build import build_gateway
from wkflow_runner._wasm.limits import FUEL_PER_MS

_REQUESTS = 200
_ENV = {"WKFLOW_TOKEN": "0123456789abcdef" * 4, "WKFLOW_CLASSES": "orders"}
_HEADERS = (("authorization", f"Bearer {_ENV['WKFLOW_TOKEN']}"),)
_START = Message("POST", "/call/orders/o-1/wasmkeep-workflow/v1/start", b"item=book", _HEADERS)
_FRAME = bytes(60)


def time_one(wasm: Path) -> tuple[float, float]:
    """The milliseconds that a request took: without the host, and with it."""
    front = guest(wasm, lambda _call: Reply(200, [], _FRAME), env=_ENV)
    started = time.thread_time()
    response = front.handle(_START)
    whole = time.thread_time() - started
    front.close()
    if (response.status, response.body) != (200, _FRAME):
        raise RuntimeError(f"the request was not relayed: {response}")
    return front.fuel_used / FUEL_PER_MS, whole * 1000


def main() -> None:
    wasm = build_gateway()
    times = [time_one(wasm) for _ in range(_REQUESTS)]
    print(f"ms of CPU, {_REQUESTS} requests   first  median     p99")
    for label, column in zip(
        ("the component", "with the host"), zip(*times, strict=True), strict=True
    ):
        p99 = statistics.quantiles(column, n=100)[-1]
        print(f"{label:24}{column[0]:7.1f} {statistics.median(column):7.1f} {p99:7.1f}")


if __name__ == "__main__":
    main()
