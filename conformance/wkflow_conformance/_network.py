"""What some cases need around the runner: certificates, dead ports, and a proxy's tunnel."""

from __future__ import annotations

import contextlib
import datetime
import functools
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator

import trustme

_NAMES = ("localhost", "127.0.0.1", "0.0.0.0")
_lock = threading.Lock()


def authority(name: str) -> trustme.CA:
    """A certificate authority that exists only in this process."""
    with _lock:
        return _authority(name)


@functools.cache
def _authority(name: str) -> trustme.CA:
    return trustme.CA(organization_unit_name=name)


def tls_context(certificate: str) -> ssl.SSLContext:
    """A server's context, with a certificate that is ``valid``, ``misnamed`` or ``expired``."""
    issue = authority("ca").issue_cert
    if certificate == "expired":
        issued = issue(*_NAMES, not_after=datetime.datetime(2020, 1, 1))
    else:
        issued = issue(*{"valid": _NAMES, "misnamed": ["elsewhere.invalid"]}[certificate])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issued.configure_cert(context)
    return context


@contextlib.contextmanager
def dead_port(*, silent: bool = False) -> Iterator[int]:
    """A port that is held, and refuses connections; or takes them and never says a word."""
    with socket.socket() as held, contextlib.ExitStack() as ipv6:
        held.bind(("127.0.0.1", 0))
        with contextlib.suppress(OSError):  # Without IPv6, nobody else has the port there either.
            ipv6.enter_context(socket.socket(socket.AF_INET6)).bind(("::1", held.getsockname()[1]))
        if silent:
            held.listen()
        yield held.getsockname()[1]


@contextlib.contextmanager
def tunnel(to_port: int) -> Iterator[int]:
    """A proxy that joins each CONNECT to one loopback port, whichever host it asks for."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            if not self.rfile.readline().startswith(b"CONNECT "):
                return
            while self.rfile.readline().strip():
                pass
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", to_port)) as upstream,
            ):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                _join(self.connection, upstream)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


def _join(one: socket.socket, other: socket.socket) -> None:
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)
