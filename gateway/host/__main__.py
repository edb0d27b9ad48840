"""Serve the gateway component as the fake runner's front, with `orders` behind it.

The component's settings, WKFLOW_TOKEN and WKFLOW_CLASSES, come from the environment.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys

from gateway.builder import build
from wkflow_runner import Component, Runner
from wkflow_runner.orders import Orders


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gateway.host", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="on loopback (default: a free one)")
    port = parser.parse_args().port

    settings = {name: value for name, value in os.environ.items() if name.startswith("WKFLOW_")}
    front = Component(build(), env=settings)
    with Runner({"orders": Orders()}) as runner:
        try:
            url = runner.serve(port=port, front=front).url
        except (OSError, ValueError) as error:
            sys.exit(f"cannot serve on port {port}: {error}")
        print(f"listening on {url}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
