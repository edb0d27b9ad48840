"""A connection that sends exactly what a test says, which no HTTP library would."""

import socket
import time
from http.client import HTTPResponse
from typing import NamedTuple

V1 = "/wasmkeep-workflow/v1"
PATIENCE_S = 60


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Wire:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_S)

    def close(self):
        self.socket.close()

    def send(self, method, target, body=b"", headers=None):
        """A header whose value is None is left out."""
        headers = {"host": "localhost", "content-length": len(body), **(headers or {})}
        lines = [f"{name}: {value}" for name, value in headers.items() if value is not None]
        head = "\r\n".join([f"{method} {target} HTTP/1.1", *lines, "", ""])
        self.socket.sendall(head.encode() + body)
        return self

    def response(self):
        with HTTPResponse(self.socket) as response:
            response.begin()
            return Response(response.status, dict(response.getheaders()), response.read())

    def ask(self, *request, **options):
        return self.send(*request, **options).response()

    def rest(self):
        """Everything up to the close."""
        with self.socket.makefile("rb") as stream:
            return stream.read()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result
