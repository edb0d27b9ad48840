"""A component's HTTP requests: denied, mocked, or sent to a server that the test started."""

import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import httpx
import pytest
import trustme

from fake_runner.tests.wasm.guests import orders
from wkflow_runner import OutboundRequest, Runner
from wkflow_runner._wasm.outbound import Outcome


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.named = self.headers["host"]
        self.server.seen.append((self.path, self.headers["x-key"], body))
        self.send_response(302 if self.path == "/moved" else 201)
        self.send_header("location", "/elsewhere")
        self.send_header("content-length", "9" if self.path == "/short" else "4")
        self.end_headers()
        self.wfile.write(b"pong")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def post(js, url, id="a"):
    request = f"fetch('POST', '{url}', [['x-key', 'k']], utf8('ping'))"
    return js.attempt(f"{{ const r = {request}; return [r.status, text(r.body)] }}", id)


@pytest.mark.parametrize("allowed", [[], ["127.0.0.1:1"], ["localhost"], ["127.0.1.0/24"]])
def test_it_is_denied_and_the_log_says_how_to_allow_it(make_probe, server, log, allowed):
    js = make_probe(allow_outbound=allowed)
    url = f"http://{server.host}/pay?key=hush"
    assert post(js, url) == "HTTP-request-denied"
    assert server.seen == []
    assert f"--allow-outbound {server.host}" in log.text and "hush" not in log.text
    assert js.runner.outbound_requests() == [
        OutboundRequest("probe/a", "POST", url, (("x-key", "k"),), b"ping", "denied")
    ]


@pytest.mark.parametrize("with_port", [True, False])
def test_an_allowed_one_is_sent_as_it_is(make_probe, server, with_port):
    js = make_probe(allow_outbound=[server.host if with_port else "127.0.0.1"])
    assert post(js, f"http://{server.host}/pay?a=1") == [201, "pong"]
    assert post(js, f"http://{server.host}/moved") == [302, "pong"]
    assert post(js, f"http://{server.host}/short") == "the body broke off"
    assert server.seen == [(path, "k", b"ping") for path in ("/pay?a=1", "/moved", "/short")]
    assert {request.fate for request in js.runner.outbound_requests()} == {"sent"}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_range_allows_its_addresses_and_their_names(make_probe, server, host):
    js, named = make_probe(allow_outbound=["127.0.0.0/8"]), f"{host}:{server.server_port}"
    assert (post(js, f"http://{named}/"), server.named) == ([201, "pong"], named)


def test_a_certificate_is_checked_against_the_name(make_probe, server, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], True), "")
    js = make_probe(allow_outbound=["127.0.0.0/8"])
    assert post(js, f"https://localhost:{server.server_port}/") == [201, "pong"]
    assert post(js, f"https://{server.host}/") == "TLS-certificate-error"


def test_a_name_that_is_not_found_is_a_dns_error(make_probe, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", Mock(side_effect=socket.gaierror))
    assert post(make_probe(allow_outbound=["localhost"]), "http://localhost/") == "DNS-error"


def test_an_authority_cannot_hide_another_host(make_probe, server):
    js = make_probe(allow_outbound=["localhost"])
    assert post(js, f"http://localhost:1@{server.host}/") != [201, "pong"]
    assert server.seen == js.runner.outbound_requests() == []


def test_mocks_go_first_by_id_then_by_age(make_probe, server):
    js = make_probe(allow_outbound=[server.host])
    mocks, url = js.runner.mocks, f"http://{server.host}/pay"
    mocks.http("probe", url, error="connection-refused", times=1)
    mocks.http("probe", url, body="whole", break_after=2, times=1)
    mocks.http("probe", url, method="get", status=404, times=1)
    mocks.http("probe", f"{url}*", method="post", status=202, body="é")
    mocks.http("probe", "*", id="b", status=500)
    assert post(js, url, "b") == [500, ""]
    assert [post(js, url) for _ in range(3)] == [
        "connection-refused",
        "the body broke off",
        [202, "é"],
    ]
    assert js(f"fetch('GET', '{url}', [], []).status") == 404
    assert server.seen == []


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"url": "bank.test/pay"}, "url must begin with http://"),
        ({"error": "gone"}, "error must be one of connection-refused"),
        ({"error": "DNS-error", "status": 500}, "gives no response"),
        ({"status": 99}, "status must be 200 to 599"),
        ({"headers": [("a", "b")]}, "headers must map names to values"),
        ({"class_name": "python"}, "python is not a component"),
    ],
)
def test_a_bad_mock_is_refused(make_probe, options, complaint):
    mocks = make_probe(beside={"python": lambda wf, input: None}).runner.mocks
    with pytest.raises((TypeError, ValueError), match=complaint):
        mocks.http(**{"class_name": "probe", "url": "*", **options})


@pytest.mark.parametrize("host", ["http://bank.test", "bank.test:0", "*", "", "10.0.0.0/33"])
def test_a_bad_allowed_host_is_refused(host):
    with pytest.raises(ValueError, match="HOST or HOST:PORT"):
        Runner({}, allow_outbound=[host])


def test_the_control_api_mocks_and_lists_requests(workflow_runner):
    runner = workflow_runner({"orders": orders(LEDGER_URL="https://ledger.test/entries")})
    with httpx.Client(base_url=f"{runner.serve().url}/control/v1") as control:
        mock = {"kind": "http", "class": "orders", "url": "https://ledger.test/*"}
        control.post("/mocks", json=mock | {"error": "DNS-error", "times": 1}).raise_for_status()
        control.post("/mocks", json=mock | {"body": {"text": "noted"}}).raise_for_status()
        runner.client("orders").start("o", "item=tea")
        history = control.post("/instances/orders/o/run").json()
        assert history["positions"][0]["result"] == {"json": "noted"}

        first, second = control.get("/outbound").json()["requests"]
        assert first == second == {
            "address": "orders/o",
            "method": "POST",
            "url": "https://ledger.test/entries",
            "headers": [["idempotency-key", f"{history['run_id']}-0"]],
            "body": {"text": "reserve:tea"},
            "fate": "mocked",
        }  # fmt: skip
        control.delete("/outbound")
        assert control.get("/outbound").json() == {"requests": []}


def test_a_host_that_only_begins_as_an_allowed_one_is_denied(make_probe, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.outbound._send", lambda *_: Outcome(200))
    js = make_probe(allow_outbound=["bank.test"])
    for host in ("bank.test~old.test", "~bank.test"):
        assert post(js, f"http://{host}/") == "HTTP-request-denied"


@pytest.mark.parametrize("query", ["", "?a=1"])
def test_a_mock_of_a_url_with_no_path_answers_it(js, query):
    js.runner.mocks.http("probe", f"https://bank.test{query}", body="paid")
    assert post(js, f"https://bank.test/{query}") == [200, "paid"]
