"""A front behind a loopback port."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gateway.host.front import FrontHost

_READ_BYTES = 65_536
_STOP_WITHIN_S = 0.02


@contextlib.contextmanager
def serving(front: FrontHost, port: int = 0) -> Iterator[str]:
    """Serve until the block ends, and give the URL."""

    class Handler(_Handler):
        host = front

    with _Server(("127.0.0.1", port), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(_STOP_WITHIN_S,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    host: FrontHost

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _serve(self) -> None:
        length = self.headers.get("content-length", "0")
        if "transfer-encoding" in self.headers or not length.isdecimal():
            self.send_error(411)
            return
        self._unread = int(length)
        headers = [(name, value.encode("latin-1")) for name, value in self.headers.items()]
        response = self.host.handle(self.command, self.path, headers, self._chunks())

        self.send_response_only(response.status)
        for name, value in response.headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)
        for _ in self._chunks():  # A refused body is still in the way of the next request.
            pass

    def _chunks(self) -> Iterator[bytes]:
        while self._unread:
            chunk = self.rfile.read(min(self._unread, _READ_BYTES))
            if not chunk:
                raise ConnectionResetError
            self._unread -= len(chunk)
            yield chunk

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve
