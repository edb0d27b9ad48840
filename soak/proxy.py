"""A proxy between workers and the gateway. It drops replies, and notes what keepers granted."""

from __future__ import annotations

import contextlib
import random
import threading
import time
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from soak.records import PATIENCE_S, Claim, Commit
from wkflow_runner._records import workers
from wkflow_runner._records.packing import unpack

_DROP_CHANCE = 0.5
_SIZE_BYTES = 8


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, gateway_port: int, chance: random.Random) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.gateway_port = gateway_port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.claims: list[Claim] = []
        self.commits: list[Commit] = []
        self.dropped = 0
        self._chance = chance
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def drops_this_one(self) -> bool:
        with self._lock:
            drops = self._chance.random() < _DROP_CHANCE
            self.dropped += drops
            return drops

    def note(self, id: str, question: str, values: Any, answer: Any, sent_at: float) -> None:
        if question == "claim" and answer is not None:
            self.claims.append(Claim(id, answer[0], answer[1], time.monotonic()))
        elif question == "commit":
            self.commits.append(Commit(id, values[0], sent_at, answer != workers.LEASE_LOST))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self.gateway = HTTPConnection("127.0.0.1", self.server.gateway_port, PATIENCE_S)
        # Either end may be killed.
        with contextlib.closing(self.gateway), contextlib.suppress(OSError, HTTPException):
            super().handle()

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        body, sent_at = self.rfile.read(size), time.monotonic()
        if len(body) < size:
            raise ConnectionResetError
        self.gateway.request("POST", self.path, body, dict(self.headers))
        response = self.gateway.getresponse()
        reply = response.read()
        address, _, question = self.path.partition("?")[0].partition(workers.ROUTES)
        # A worker asks for the version only at its start, and ends if there is no answer.
        if response.status == 200 and question != "version":
            id = unquote(address.rpartition("/")[2])
            self.server.note(id, question, unpack(body), unpack(reply[_SIZE_BYTES:]), sent_at)
            if self.server.drops_this_one():
                raise ConnectionResetError
        self.send_response_only(response.status)
        for header in response.getheaders():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply)
