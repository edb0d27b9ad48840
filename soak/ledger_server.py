"""A ledger behind HTTP, which is how a component reaches the outside world."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wkflow_runner.orders import Ledger


@contextlib.contextmanager
def serve_ledger(ledger: Ledger) -> Iterator[str]:
    """Give its address. ``POST /<key>`` records the body under that key."""

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(ConnectionError):  # The runner was killed.
                super().handle()

        def do_POST(self) -> None:
            size = int(self.headers.get("content-length", 0))
            entry = self.rfile.read(size)
            if size and len(entry) == size:  # A kill can cut a request anywhere.
                result = ledger.record(self.path[1:], entry.decode()).encode()
                self.send_response_only(200)
                self.send_header("content-length", str(len(result)))
                self.end_headers()
                self.wfile.write(result)

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
