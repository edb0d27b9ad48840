"""Serve the gateway component under wasmtime, with the fake runner's `orders` behind it.

The component's settings, WKFLOW_TOKEN and WKFLOW_CLASSES, come from the environment.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys

from conformance.drivers.wasm.host import load, through
from gateway.builder import build
from gateway.host.front import FrontHost
from gateway.host.server import serving
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gateway.host", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="on loopback (default: a free one)")
    port = parser.parse_args().port

    component = load(build())
    with Runner({"orders": Orders()}) as runner, contextlib.ExitStack() as stack:
        front = FrontHost(component, os.environ, through(runner))
        try:
            url = stack.enter_context(serving(front, port))
        except (OSError, OverflowError) as error:
            sys.exit(f"cannot listen on port {port}: {error}")
        print(f"listening on {url}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
