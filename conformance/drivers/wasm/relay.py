"""The driver of a wasm column: ``python -m conformance.drivers.wasm.relay COMPONENT``.

The component is an ordinary driver whose client has no configuration. This program hands it the
suite's requests, and relays each of its calls once to the fake runner that ``open`` names.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from conformance.drivers.wasm.host import Call, Reply, guest, through
from wkflow.http import HTTPTransport
from wkflow_runner._wasm.sandbox import Sandbox
from wkflow_runner._wasm.wasi_io import ERR
from wkflow_runner._wasm.wasi_system import Exit

_LIMIT = {
    "max_body_bytes": 2 * 2**20,
    "max_body_reason": "they take seconds each to cross wasmtime's C API",
}
_NOT_IN_A_COMPONENT = ("http", "ca-file", "proxy", "host-port", "threads")
_OPEN = b'"op":"open"'


class Relay:
    def __init__(self, wasm: Path) -> None:
        self._transport: HTTPTransport | None = None
        guest_reads, we_write = os.pipe()
        we_read, guest_writes = os.pipe()
        self._requests = os.fdopen(we_write, "wb")
        self._replies = os.fdopen(we_read, "rb")
        driver = guest(wasm, self._call)
        driver.stdin = partial(os.read, guest_reads)
        driver.stdout = partial(os.write, guest_writes)
        driver.stderr = partial(os.write, 2)
        self._thread = threading.Thread(target=_run, args=[driver])
        self._thread.start()

    def greeting(self) -> bytes:
        greeting = json.loads(self._replies.readline())
        features = [name for name in greeting["features"] if name not in _NOT_IN_A_COMPONENT]
        return _line(greeting | _LIMIT | {"features": features})

    def reply(self, request: bytes) -> bytes:
        if _OPEN in request:
            settings = json.loads(request)
            if self._transport is not None:
                self._transport.close()
            self._transport = HTTPTransport(bytes.fromhex(settings["url"]).decode(), retries=0)
            request = _line({"op": "open", "class": settings["class"]})
        self._requests.write(request)
        self._requests.flush()
        return self._replies.readline()

    def close(self) -> None:
        self._requests.close()

    def _call(self, call: Call) -> Reply:
        assert self._transport is not None, "a call before `open`"
        # The transport would drop them, and no case could see that the client had sent any.
        assert not call.headers, f"the client sent headers of its own: {call.headers}"
        return through(self._transport)(call)


def _run(driver: Sandbox) -> None:
    """Run a WASI command, or else the world's own ``run``, and end this process as that ends."""
    command = "wasi:cli/run#run"
    try:
        succeeded = driver.invoke(command if command in driver.program.exports else "run") != ERR
    except Exit as exit:
        succeeded = exit.succeeded
    except Exception:
        traceback.print_exc()
        succeeded = False
    os._exit(0 if succeeded else 1)  # The main thread may be blocked on a reply.


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def main(wasm: str) -> None:
    relay = Relay(Path(wasm))
    output = sys.stdout.buffer
    try:
        output.write(relay.greeting())
        output.flush()
        for request in sys.stdin.buffer:
            output.write(relay.reply(request))
            output.flush()
    finally:
        relay.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
