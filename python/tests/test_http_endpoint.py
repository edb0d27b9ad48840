"""What the conformance cases cannot see of H1, H6 and H9."""

import socket
import ssl
import sys
import threading

import pytest
import trustme

from python.tests.scripted import RUNNING, reply
from wkflow import Client, WorkflowError
from wkflow.http import HTTPTransport


def test_h1_the_argument_wins_and_an_empty_variable_is_unset(monkeypatch):
    monkeypatch.setenv("WKFLOW_URL", "")
    assert HTTPTransport().url == "http://127.0.0.1:8080"
    monkeypatch.setenv("WKFLOW_URL", "nonsense")
    assert HTTPTransport("[::1]:9").url == "http://[::1]:9"
    with pytest.raises(ValueError, match="invalid WKFLOW_URL"):
        HTTPTransport()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "http://"),
        ("localhost", "http://"),
        ("ftp://h", "http://"),
        ("http://", "no host"),
        ("http:/h", "no host"),
        ("http://a..b", "not a URL"),
        ("http://[::1", "not a URL"),
        ("http://h:0", "port"),
        ("http://h:65536", "port"),
        ("http://h/?secret", "query"),
        ("http://h#secret", "fragment"),
        ("http://me:secret@h", "password"),
        ("http://me:secret/@h", "not a URL"),
    ],
)
def test_h1_a_bad_url_names_its_cause(url, cause):
    with pytest.raises(ValueError, match=f"^invalid url: .*{cause}") as raised:
        Client("orders", url=url)
    assert "secret" not in str(raised.value)


def test_h1_no_header_is_added(served):
    orders, server = served(RUNNING)
    orders.cancel("a")
    assert set(server.requests[0].headers) == {"host", "user-agent", "content-length"}


def test_h1_the_token_is_never_shown(serve, caplog):
    caplog.set_level("DEBUG")
    orders = Client("orders", url=serve(reply(401)).url, token="s3cret")
    with pytest.raises(WorkflowError) as call:
        orders.status("a")
    with pytest.raises(ValueError, match="invalid token") as setting:
        Client("orders", token="s3cret\nx: y")
    shown = [orders, vars(orders), vars(HTTPTransport(token="s3cret")), call.value, setting.value]
    assert "s3cret" not in repr(shown) + caplog.text


def test_h9_trusts_a_ca_file_also_as_windows_saves_it(make_client, serve, tls, tmp_path):
    server, ca_file = serve(RUNNING, tls=tls.context), tmp_path / "ca.pem"
    ca_file.write_bytes(b"\xef\xbb\xbf" + tls.ca_file.read_bytes().replace(b"\n", b"\r\n"))
    assert make_client("orders", url=server.url, ca_file=ca_file).status("a").state == "running"


def test_h9_a_ca_file_need_not_hold_a_root(make_client, serve, tmp_path):
    issuer = trustme.CA().create_child_ca()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    orders = make_client("orders", url=serve(RUNNING, tls=context).url, ca_file=tmp_path / "ca.pem")
    assert orders.status("a").state == "running"


def test_h9_a_bad_ca_file_names_its_cause(tmp_path):
    (tmp_path / "ca.pem").write_text("hello")
    with pytest.raises(ValueError, match=r"ca\.pem.*(no certificate|PEM)"):
        Client("orders", ca_file=tmp_path / "ca.pem")


@pytest.fixture
def far_host(monkeypatch):
    """A name that does not look like loopback, and is never really looked up."""
    look_up = socket.getaddrinfo

    def getaddrinfo(host, *args, **kwargs):
        return look_up("127.0.0.1" if host in ("gw.test", b"gw.test") else host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return "gw.test"


@pytest.mark.parametrize("proxy", ["ftp://me:secret@127.0.0.1:1", "socks5://me:secret@127.0.0.1:1"])
def test_h9_an_unusable_proxy_names_its_cause(monkeypatch, far_host, proxy):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(ValueError, match="proxy") as raised:
        Client("orders", url=f"http://{far_host}")
    assert "secret" not in str(raised.value)


def test_a_failed_look_up_is_told_in_the_resolvers_words(make_client, monkeypatch):
    def getaddrinfo(*args, **kwargs):
        raise socket.gaierror(8, "nodename nor servname provided")  # As on macOS; 8 is ENOEXEC.

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    with pytest.raises(WorkflowError, match=r"gw\.test: nodename nor servname provided$"):
        make_client("orders", url="http://gw.test", retries=0).status("a")


def test_h9_a_socks_proxy(make_client, monkeypatch, far_host):
    def proxy():
        connection, _ = listener.accept()
        with connection:
            for answer in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6), RUNNING):
                heard.append(connection.recv(4096))
                connection.sendall(answer)

    heard = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=proxy, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:p%40ss@127.0.0.1:{listener.getsockname()[1]}")
        assert make_client("orders", url=f"http://{far_host}").status("a").state == "running"
    assert heard[1] == b"\1\2me\4p@ss"
    assert heard[3].startswith(b"GET /call/orders/a/")


def test_h6_the_deadline_covers_the_name_look_up(make_client, monkeypatch):
    released = threading.Event()

    def getaddrinfo(*args, flags=0, **kwargs):
        if not flags & socket.AI_NUMERICHOST:
            released.wait(60)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    with pytest.raises(WorkflowError, match="timed out") as raised:
        make_client("orders", url="http://gw.test", timeout=0.1).send_event("a", "n")
    assert raised.value.undelivered
    released.set()
    with pytest.raises(WorkflowError, match=r"could not connect to gw\.test: Name or service"):
        make_client("orders", url="http://gw.test", retries=0).status("a")


def test_h6_covers_a_blocked_write(make_client):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        orders = make_client("orders", url=f"127.0.0.1:{deaf.getsockname()[1]}", timeout=1)
        with pytest.raises(WorkflowError, match="timed out") as raised:
            orders.send_event("a", "n", bytes(16_777_216))
    assert not raised.value.undelivered


def test_h6_may_be_endless(served):
    orders, _ = served(RUNNING, timeout=float("inf"))
    assert orders.status("a").state == "running"
