"""The cffi binding, and through it the places where libcurl would do something else."""

import inspect
import os
import signal
import socket
import threading

import pytest

import wkflow
from python.tests.frames import frame
from python.tests.scripted import RUNNING, Script, close_after, relayed, reply

# libcurl resolves it to loopback by itself, but H9 does not count it as such.
FAR_HOST = "gateway.localhost"
HELD = wkflow.Answer(200, frame(b"waiting", error=b"held: a bug"))


def failure_of(operation, *arguments):
    with pytest.raises(wkflow.WorkflowError) as caught:
        operation(*arguments)
    return caught.value


def test_it_has_the_interface_of_the_reference(wkflow_c):
    def interface(client):
        return {
            name: [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
            for name, f in inspect.getmembers(client, inspect.isfunction)
            if name in ("__init__", "__enter__") or not name.startswith("_")
        }

    assert interface(wkflow_c.Client) == interface(wkflow.Client)


def test_an_order_over_a_python_transport(wkflow_c, runner):
    with wkflow_c.Client(cls="orders", transport=runner) as orders:
        assert orders.cls == "orders"
        assert orders.start("é", bytearray(b"item=tea;cooloff_ms=0")) == wkflow.Status("running")
        assert orders.wait("é", event="approved") == runner.client("orders").status("é")
        orders.send_event("é", "approved")
        assert orders.result("é", timeout=None) == b"shipped tea"


@pytest.mark.parametrize(
    ("options", "operation"),
    [
        ({"class_name": 7}, None),
        ({"class_name": "orders\0"}, ("status", "a")),
        ({"timeout": 0}, None),
        ({"timeout": float("inf")}, ("status", "a")),
        ({"url": "http://127.0.0.1:1"}, None),
        ({"transport": None, "url": "http://127.0.0.1:1", "retries": -1}, None),
        ({"transport": None, "url": "http://127.0.0.1:1", "token": "a\r\nb: c"}, None),
        ({}, ("status", 7)),
        ({}, ("status", "\ud800")),
        ({}, ("start", "a", 7)),
        ({}, ("send_event", "a", "\ud800")),
        ({}, ("wait", "a", -1)),
        ({"transport": Script(HELD)}, ("wait", "a", 0, "paid")),
    ],
)
def test_it_fails_as_the_reference(wkflow_c, options, operation):
    def outcome(client):
        defaults = {"class_name": "orders", "transport": Script(wkflow.Answer(500, b" no "))}
        with pytest.raises((TypeError, ValueError, wkflow.WorkflowError, TimeoutError)) as caught:
            getattr(client(**defaults | options), operation[0] if operation else "-")(
                *operation[1:]
            )
        return type(caught.value), str(caught.value), vars(caught.value)

    assert outcome(wkflow_c.Client) == outcome(wkflow.Client)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "it is empty"),
        ("host", "it must begin with"),
        ("http:///path", "it has no host"),
        ("http://:s3cret@host", "password"),
        ("host:0", "its port"),
        ("host:65536", "its port"),
        ("http://127.0.0.1:1\0/", ""),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(wkflow_c, url, cause):
    with pytest.raises(ValueError, match=f"^invalid url: .*{cause}"):
        wkflow_c.Client("orders", url=url)


def test_a_python_transport_fails_through_c(wkflow_c):
    script = Script(
        wkflow.CallError("failed", "down"),
        wkflow.Answer(503, retry_after=1),
        wkflow.Answer(200, frame()),
        wkflow.CallError("invalid-address", "no such actor class"),
        ZeroDivisionError(),
    )
    orders = wkflow_c.Client("orders", transport=script)
    error = failure_of(orders.wait, "a")
    assert (str(error), error.undelivered) == (
        "invalid address orders/a: no such actor class",
        True,
    )
    with pytest.raises(ZeroDivisionError):
        orders.wait("a")
    assert len(script.requests) == 5


def test_ctrl_c_ends_an_endless_wait(wkflow_c, serve):
    def interrupt(server, connection):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        connection.sendall(RUNNING)

    orders = wkflow_c.Client("orders", url=serve(RUNNING, interrupt, RUNNING).url)
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            orders.wait("a", timeout=None)
    finally:
        signal.signal(signal.SIGUSR1, previous)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_leaves_the_connection_to_its_parent(wkflow_c, serve, tls):
    server = serve(RUNNING, tls=tls.context)
    orders = wkflow_c.Client("orders", url=server.url, ca_file=tls.ca_file)
    orders.status("before")
    if (child := os.fork()) == 0:
        try:
            orders.status("child")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    orders.send_event("after", "e")
    before, in_child, after = (seen.connection for seen in server.requests)
    assert before is after is not in_child


def test_libcurl_adds_no_header_of_its_own(wkflow_c, serve):
    server = serve(RUNNING)
    orders = wkflow_c.Client("orders", url=server.url)
    orders.start("a", bytes(2_000_000))
    orders.close()  # A later operation opens the transport again.
    orders.status("a")
    assert [(seen.method, sorted(seen.headers)) for seen in server.requests] == [
        ("POST", ["content-length", "host", "user-agent"]),
        ("GET", ["host", "user-agent"]),
    ]


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_an_idle_connection_with_parting_words_does_not_fail_an_event(wkflow_c, serve, tls, secure):
    server = serve(RUNNING, tls=tls.context if secure else None)
    orders = wkflow_c.Client("orders", url=server.url, ca_file=tls.ca_file, retries=0)
    orders.status("a")
    server.connections[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server.connections[0].sendall(reply(408))
    server.close_connections()
    orders.send_event("a", "e")
    assert len(server.requests) == 2


@pytest.mark.parametrize("status", [100, 101])
def test_an_interim_answer_alone_is_none(wkflow_c, serve, status):
    orders = wkflow_c.Client("orders", url=serve(close_after(relayed(status))).url)
    assert "failed: connection broke: " in str(failure_of(orders.send_event, "a", "e"))


@pytest.mark.parametrize(
    ("variables", "proxied"),
    [
        (["HTTP_PROXY"], True),
        (["ALL_PROXY"], True),
        (["https_proxy"], False),
        (["HTTP_PROXY", "REQUEST_METHOD"], False),
        (["http_proxy", "NO_PROXY"], False),
    ],
)
def test_proxy_variables(wkflow_c, serve, monkeypatch, variables, proxied):
    server, proxy = serve(RUNNING), serve(RUNNING)
    for name in variables:
        monkeypatch.setenv(name, FAR_HOST if name == "NO_PROXY" else proxy.url)
    wkflow_c.Client("orders", url=f"{FAR_HOST}:{server.port}").status("a")
    assert (len(proxy.requests), len(server.requests)) == (proxied, not proxied)


def test_a_refused_tunnel_is_no_connection(wkflow_c, serve, monkeypatch):
    proxy = serve(relayed(404))
    monkeypatch.setenv("https_proxy", proxy.url)
    orders = wkflow_c.Client("orders", url=f"https://{FAR_HOST}:{proxy.port}", token="secret")
    error = failure_of(orders.send_event, "a", "e")
    assert "could not connect" in str(error) and error.undelivered
    assert {(seen.method, "authorization" in seen.headers) for seen in proxy.requests} == {
        ("CONNECT", False)
    }


@pytest.mark.parametrize("proxy", ["bogus://me:hunter2@127.0.0.1:1", "http://me:hunter2@[::1"])
def test_the_password_of_a_bad_proxy_is_not_shown(wkflow_c, serve, monkeypatch, proxy):
    monkeypatch.setenv("http_proxy", proxy)
    orders = wkflow_c.Client("orders", url=f"{FAR_HOST}:{serve(RUNNING).port}", retries=0)
    message = str(failure_of(orders.status, "a"))
    assert "proxy" in message and "hunter2" not in message


def test_a_ca_file_is_named_when_refused_and_may_be_saved_by_windows(
    wkflow_c, serve, tls, tmp_path
):
    url, saved = serve(RUNNING, tls=tls.context).url, tmp_path / "ca.pem"
    with pytest.raises(ValueError, match=r"ca\.pem: No such file"):
        wkflow_c.Client("orders", url=url, ca_file=saved)
    saved.write_text("not a certificate\n")
    error = failure_of(wkflow_c.Client("orders", url=url, ca_file=saved).wait, "a", None)
    assert f"cannot use the CA file {saved}: " in str(error) and error.undelivered
    saved.write_bytes(b"\xef\xbb\xbf" + tls.ca_file.read_bytes().replace(b"\n", b"\r\n"))
    assert wkflow_c.Client("orders", url=url, ca_file=saved).status("a").state == "running"
