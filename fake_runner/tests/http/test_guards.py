import contextlib
import tracemalloc

import pytest

from fake_runner.tests.http.wire import V1, eventually
from wkflow import Client, WorkflowError
from wkflow._core.gateway import is_admin_target
from wkflow_runner._http import listener

START = f"/call/orders/a{V1}/start"
ACTIONS = [("POST", START), ("POST", "/control/v1/clock/next"), ("GET", "/control/v1/instances")]
LIMIT = 16 * 2**20


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.test"])
@pytest.mark.parametrize("token", [None, " "])
def test_an_address_other_than_loopback_needs_a_token(runner, host, token):
    with pytest.raises(ValueError, match="needs a token"):
        runner.serve(host=host, token=token)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://page.test"},
        {"origin": "null"},
        {"origin": "http://localhost:3000"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "page.test", "origin": "http://page.test"},
        {"host": "localhost.page.test"},
        {"host": "127.0.0.1.page.test:80"},
        {"host": ""},
    ],
)
def test_a_web_page_cannot_drive_the_runner(runner, connect, headers):
    for action in ACTIONS:
        response = connect().ask(*action, headers=headers)
        assert response.status == 403
        assert "wkflow-relayed" not in response.headers
    assert runner.instances().instances == ()


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.8.8.8:80", "[::1]:80"])
def test_loopback_hosts_and_their_own_origin_pass(connect, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert connect().ask("POST", START, headers=headers).status == 200


def test_a_foreign_host_does_not_get_the_inspector(connect):
    assert connect().ask("GET", "/", headers={"host": "page.test"}).status == 403


@pytest.mark.parametrize("action", ACTIONS)
def test_a_token_guards_every_route_and_admits_any_host_but_no_origin(runner, connect, action):
    wire = connect(runner.serve(token="s3cret"))
    right = {"authorization": "Bearer s3cret", "host": "runner.test"}

    assert wire.ask(*action).status == 401
    assert wire.ask(*action, headers={"authorization": "Bearer s3cre"}).status == 401
    assert wire.ask(*action, headers={**right, "origin": "http://page.test"}).status == 403
    assert runner.instances().instances == ()
    assert wire.ask(*action, headers=right).status == 200


def test_a_client_with_the_wrong_token_is_told_so(runner):
    with (
        Client("orders", url=runner.serve(token="s3cret").url, token="guess") as client,
        pytest.raises(WorkflowError, match="HTTP 401: wrong token") as caught,
    ):
        client.start("a", b"x" * 1_000_000)
    assert caught.value.undelivered


def test_the_largest_body_is_taken_whole(runner, connect):
    body = bytes(range(256)) * (LIMIT // 256)
    assert connect().ask("POST", START, body).status == 200
    assert runner.history("orders", "a").input == body


def test_a_declared_length_past_the_limit_is_refused_before_the_body(connect):
    response = connect().ask("POST", START, headers={"content-length": LIMIT + 1})
    assert (response.status, response.headers["wkflow-call-error"]) == (413, "too-large")
    control = connect().ask("POST", "/control/v1/faults", headers={"content-length": 2**40})
    assert control.status == 413


@pytest.mark.parametrize(("chunked", "most_held"), [(False, LIMIT // 4), (True, LIMIT * 3 // 2)])
def test_an_oversized_body_is_not_held(runner, connect, chunked, most_held):
    piece, pieces = b"x" * 2**16, 1024
    framing = {"content-length": len(piece) * pieces}
    if chunked:
        framing = {"content-length": None, "transfer-encoding": "chunked"}
        piece = b"10000\r\n%b\r\n" % piece

    tracemalloc.start()
    try:
        wire = connect().send("POST", START, headers=framing)
        for _ in range(pieces):
            wire.socket.sendall(piece)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert wire.response().status == 413
    assert peak < most_held
    assert runner.instances().instances == ()


def test_a_body_cut_short_starts_nothing(runner, server, connect):
    wire = connect().send("POST", START, b"half", {"content-length": 8})
    eventually(server.requests)
    wire.close()
    server.close()
    assert runner.instances().instances == ()


def test_a_target_past_the_limit_is_refused(connect):
    assert connect().ask("GET", "/" + "a" * 65_535).status == 414
    assert connect().ask("GET", "/" + "a" * 65_534).status == 404


def test_an_endless_header_is_cut_off(connect):
    wire = connect()
    wire.socket.sendall(b"GET / HTTP/1.1\r\nx: " + b"a" * 131_054)
    assert wire.response().status == 431


def test_an_upgrade_never_loses_a_body(runner, connect):
    upgrade = {"connection": "upgrade", "upgrade": "h2c"}
    assert connect().ask("POST", START, b"item=lamp", upgrade).status == 400
    assert runner.instances().instances == ()
    assert connect().ask("POST", START, b"", upgrade).status == 200


@pytest.mark.parametrize(
    "said",
    [b"", b"GET /ca", b"POST /x HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\nhalf"],
)
def test_a_client_that_falls_silent_is_dropped(runner, connect, monkeypatch, said):
    monkeypatch.setattr(listener, "KEEP_IDLE_S", 0.1)
    wire = connect(runner.serve())
    with contextlib.suppress(ConnectionError):  # Dropped even before it spoke.
        wire.socket.sendall(said)
        assert wire.rest() == b""


@pytest.mark.parametrize(
    ("target", "is_admin"),
    [
        ("/call/orders/a/wkflow/v1/admin/history", True),
        ("/call/orders/a/wkflow/v1/%61dmin/history", True),
        ("/call/orders/a//wkflow/./v1/x/../Admin/history", True),
        ("/call/orders/admin/wkflow/v1/progress", False),
        ("/call/orders/a/wkflow/v1/event?name=/admin/", False),
    ],
)
def test_an_admins_route_is_known_however_its_path_is_spelt(target, is_admin):
    assert is_admin_target(target) == is_admin
