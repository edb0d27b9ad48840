"""A transport and a loopback server that answer from a script, whose last entry repeats."""

import contextlib
import socket
import threading
from dataclasses import dataclass

from python.tests.frames import frame


class Script:
    def __init__(self, *entries):
        self.entries = list(entries)
        self.requests = []

    def next(self, request):
        self.requests.append(request)
        return self.entries.pop(0) if len(self.entries) > 1 else self.entries[0]

    def call(self, request):
        entry = self.next(request)
        if isinstance(entry, Exception):
            raise entry
        return entry(request) if callable(entry) else entry


def reply(status=200, body=b"", *headers):
    lines = [f"HTTP/1.1 {status} X", f"content-length: {len(body)}", *headers]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + body


def relayed(status=200, body=b"", *headers):
    return reply(status, body, "wkflow-relayed: 1", *headers)


RUNNING = relayed(200, frame())


def close_after(data=b""):
    def act(server, connection):
        connection.sendall(data)
        connection.shutdown(socket.SHUT_RDWR)

    return act


def stall(server, connection):
    server.stopped.wait()


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes
    connection: socket.socket


class Server(Script):
    """Each entry is the bytes to send, or a function of the server and the connection."""

    def __init__(self, *entries, tls=None, listening=True):
        super().__init__(*entries)
        self.stopped = threading.Event()
        self.connections = []
        self._tls = tls
        self._lock = threading.Lock()
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if listening:
            self.listen()

    def listen(self):
        self._listener.listen(128)
        threading.Thread(target=self._accept, daemon=True).start()

    def close_connections(self):
        for connection in self.connections:
            with contextlib.suppress(OSError):
                # A TLS socket's own shutdown would leave its thread reading encrypted bytes.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def stop(self):
        self.stopped.set()
        self.close_connections()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError):
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self.connections.append(connection)
            with connection, connection.makefile("rb") as stream:
                while line := stream.readline():
                    self._answer(line, stream, connection)

    def _answer(self, line, stream, connection):
        method, target, _ = line.decode("latin-1").split(" ")
        headers = {}
        while header := stream.readline().strip():
            name, _, value = header.decode().partition(": ")
            headers[name.lower()] = value
        body = stream.read(int(headers.get("content-length", 0)))
        with self._lock:
            entry = self.next(Seen(method, target, headers, body, connection))
        entry(self, connection) if callable(entry) else connection.sendall(entry)
