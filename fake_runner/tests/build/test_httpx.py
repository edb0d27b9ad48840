"""httpx in a step, against a loopback server."""

import contextlib
import http.server
import json
import threading

import pytest

from wkflow_runner._wasm.wasi_io import Pollable

BOTH = pytest.mark.parametrize("fetch", ["fetch", "fetch_async"])


class Bank(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path == "/together":
            self.server.three_at_once.wait(15)
        if self.path == "/silent":
            self.server.finished.wait(30)
        with contextlib.suppress(ConnectionError):
            self.send_response(201)
            self.send_header("x-seen", f"{self.command} {self.path} {self.headers.get('x-key')}")
            if self.path == "/broken-chunks":
                self.send_header("transfer-encoding", "chunked")
                body = b"3\r\npay\r\n"
            else:
                self.send_header("content-length", str(len(body) + (self.path == "/short")))
            self.send_header("connection", "close")
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 32


@pytest.fixture
def run(hosting):
    with Server(("127.0.0.1", 0), Bank) as server:
        server.three_at_once, server.finished = threading.Barrier(3), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host = f"127.0.0.1:{server.server_port}"

        def run(name, path, allowed=True):
            _, shop = hosting(allow_outbound=[host] if allowed else [])
            shop.start("a", f"{name} http://{host}{path}")
            return shop.result("a").decode()

        yield run
        server.finished.set()
        server.shutdown()


@BOTH
def test_a_request_and_its_response_arrive_whole(run, fetch):
    assert json.loads(run(fetch, "/charge?é=1")) == [201, "POST /charge?%C3%A9=1 k", '{"a":1}']


@BOTH
@pytest.mark.parametrize("path", ["/short", "/broken-chunks"])
def test_a_body_that_breaks_off_is_an_error(run, fetch, path):
    assert run(fetch, path) == "RemoteProtocolError"


@BOTH
def test_the_clients_timeout_holds(run, fetch):
    assert run(fetch, "/silent") == "ReadTimeout"


@BOTH
def test_a_request_that_the_host_denies_is_a_connect_error(run, fetch):
    assert run(fetch, "/", allowed=False) == "ConnectError"


def test_large_bodies_are_streamed_both_ways(run):
    assert run("fetch_large", "/") == "true"


def test_a_response_that_is_never_closed_does_no_harm(run):
    assert run("fetch_unclosed", "/") == "201"


def test_the_async_items_of_a_map_overlap(run):
    assert json.loads(run("fetch_together", "/together")) == ["", "", ""]


def test_more_requests_than_the_host_allows_at_once_take_turns(run):
    assert run("fetch_many", "/together") == "18"


def test_a_request_that_meets_the_nodes_limit_waits_its_turn(run, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.wasi_outgoing.REQUESTS_AT_ONCE", 3)
    assert run("fetch_many", "/together") == "18"


def test_a_request_that_gets_no_turn_costs_no_attempt_unless_there_is_only_one(
    hosting, monkeypatch
):
    runner, shop = hosting()
    runner.mocks.http("shop", "*", body="paid")
    with monkeypatch.context() as full:
        full.setattr("wkflow_runner._wasm.wasi_outgoing.REQUESTS_AT_ONCE", 0)
        full.setattr(
            "wkflow_runner._wasm.wasi_system.Pollable", lambda at: Pollable()
        )  # No pauses.
        shop.start("a", "fetch_wrapped http://127.0.0.1/")
        shop.start("once", "fetch_unclosed http://127.0.0.1/")
        runner.advance(10_000)
    runner.advance(1000)
    assert shop.status("a").output == b"paid"
    assert "after 1 attempt: connection limit reached" in shop.status("once").error


def test_what_the_host_would_ignore_is_an_error(run):
    verify, host = json.loads(run("choices", "/"))
    assert "cannot choose verify=" in verify and "cannot choose a Host header" in host


def test_a_bad_certificate_is_named(hosting, tls):
    with Server(("127.0.0.1", 0), Bank) as server:
        server.socket = tls.context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        _, shop = hosting(allow_outbound=[host])
        shop.start("a", f"fetch_unclosed https://{host}/")
        assert "tls certificate error" in shop.status("a").error


def test_a_steps_timeout_cancels_its_request(run):
    assert run("too_slow", "/silent") == "the attempt timed out after 20 ms"
