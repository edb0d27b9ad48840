"""docs/deploying.md, followed from top to bottom. The rehearsal stands in for the real host."""

import contextlib
import http.client
import os
import re
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import pytest

import wkflow
from wkflow_runner._build import build_gateway

pytestmark = pytest.mark.release

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/deploying.md").read_text()
BUILD, SETTINGS, REHEARSE, CHECK_REHEARSAL, CHECK = re.findall(
    r"^```sh\n(.*?)^```", PAGE, re.M | re.S
)
(NGINX_SERVER,) = re.findall(r"^```nginx\n(.*?)^```", PAGE, re.M | re.S)

NGINX_CONF = """
daemon off; master_process off; pid {folder}/pid; events {{}}
user root root;  # Ignored unless root runs it; the default group may not exist.
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    scgi_temp_path {folder}; uwsgi_temp_path {folder};
    {server}
}}
"""


def filled_in(snippet, values):
    for example, value in values.items():
        assert example in snippet
        snippet = snippet.replace(example, str(value))
    return snippet


def shell(script, env=None, cwd=ROOT):
    done = subprocess.run(["sh", "-e", "-c", script], cwd=cwd, env=env, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


@contextlib.contextmanager
def running(*command, env=None, cwd=ROOT):
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("deploying")


@pytest.fixture(scope="module")
def env(folder):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return env | {"WKFLOW_TOKEN": shell(SETTINGS + "printenv WKFLOW_TOKEN", env, folder).strip()}


@pytest.fixture(scope="module")
def rehearsal(env, folder):
    assert shell(BUILD, env, folder) == "orders.wasm\ngateway.wasm\n"
    serve = filled_in(REHEARSE, {"8081": 0})
    with running("sh", "-c", f"exec {serve}", env=env, cwd=folder) as host:
        line = host.stdout.readline()
        assert line.startswith("listening on http://127.0.0.1:")
        yield line.split()[-1]


@pytest.fixture(scope="module")
def proxy(rehearsal, tls, tmp_path_factory):
    """The port of the page's nginx, and the file of the authority that it is trusted by."""
    folder = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    values = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8080": rehearsal,
        "/etc/ssl/workflows.pem": tls.pem,
        "/etc/ssl/workflows.key": tls.pem,
    }
    conf = folder / "nginx.conf"
    conf.write_text(NGINX_CONF.format(folder=folder, server=filled_in(NGINX_SERVER, values)))

    with running("nginx", "-e", "stderr", "-c", conf) as nginx:
        deadline = time.monotonic() + 60
        while not (folder / "pid").exists():  # Written once it listens.
            assert nginx.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        yield port, str(tls.ca_file)


def test_the_checkouts_script_builds_the_same_gateway():
    output = ROOT / "build/gateway/gateway.wasm"
    assert shell("gateway/build") == f"{output}\n"
    assert output.read_bytes() == build_gateway().read_bytes()


def test_the_gateways_settings_are_as_private_as_a_real_host_demands(env, folder):
    assert (folder / "gateway.env").stat().st_mode & 0o777 == 0o600


def test_the_rehearsal_passes_the_server_check(env, rehearsal):
    shown = shell(filled_in(CHECK_REHEARSAL, {"http://127.0.0.1:8081": rehearsal}), env)
    assert "completed" in shown


def test_the_server_check_and_an_order_pass_through_the_proxy(env, proxy):
    port, ca_file = proxy
    script = filled_in(CHECK, {"workflows.example.com": f"127.0.0.1:{port}"})
    assert shell(script, env | {"SSL_CERT_FILE": ca_file}).endswith("shipped lamp")


def test_the_proxy_carries_odd_ids_and_the_longest_request(env, proxy):
    port, ca_file = proxy
    url, token = f"https://127.0.0.1:{port}", env["WKFLOW_TOKEN"]
    with wkflow.Client("orders", url=url, token=token, ca_file=ca_file) as orders:
        for id in ("a%2Fb", "a b#c?d", "...", "é" * 128):
            assert orders.start(id).state == "running"
        orders.send_event("é" * 128, "n" * 31_727)


@pytest.mark.parametrize(
    "target",
    ["/actor/ledger/a", "/_wasmkeep/", "/actor/ledger/a/../../../call/a", "/call/../_wasmkeep/"],
)
def test_the_proxy_keeps_the_other_paths_of_the_host_closed(proxy, target):
    port, ca_file = proxy
    context = ssl.create_default_context(cafile=ca_file)
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", port, context=context)) as web:
        web.request("GET", target)
        assert web.getresponse().status == 404  # The rehearsal would have answered 401.


def test_the_measurement_prints_its_figures(env):
    assert re.search(
        r"^the component( +\d+\.\d){3}$", shell("python -m gateway.measure", env), re.M
    )
