"""`wkflow-runner worker`, as a process behind the built gateway."""

import contextlib
import os
import signal
import subprocess

import httpx
import pytest

from fake_runner.tests.http.wire import eventually
from wkflow import Client
from wkflow_runner import Component, Runner
from wkflow_runner._build import build_gateway

pytestmark = pytest.mark.release

FLOWS = """
import pathlib, time

def blocked():
    pathlib.Path("entered").touch()
    while not pathlib.Path("released").exists():
        time.sleep(0.01)
    return "first"

def slow(wf, input):
    return wf.step("first", blocked) + wf.step("second", lambda: " second")
"""
FRONT = {"WKFLOW_TOKEN": "caller", "WKFLOW_ADMIN_TOKEN": "admin", "WKFLOW_CLASSES": "slow plain"}


@pytest.fixture
def cluster(keeper_wasm, tmp_path):
    (tmp_path / "flows.py").write_text(FLOWS)
    classes = {"slow": Component(keeper_wasm), "plain": lambda wf, _: None}
    with Runner(classes, allow_outbound=["127.0.0.1"]) as runner:
        yield runner, runner.serve(front=Component(build_gateway(), env=FRONT)).url


@pytest.fixture
def start_worker(cluster, tmp_path):
    with contextlib.ExitStack() as started:

        def start(*arguments, **env):
            env = {"WKFLOW_URL": cluster[1], "WKFLOW_ADMIN_TOKEN": "admin", **env}
            process = subprocess.Popen(
                ["wkflow-runner", "worker", "--port", "0", *(arguments or ["slow=flows:slow"])],
                cwd=tmp_path,
                env=os.environ | env,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            started.enter_context(process)
            started.callback(process.kill)
            return process, process.stdout.readline().removeprefix("listening on ").strip()

        yield start


def test_it_works_and_stops_in_order(cluster, start_worker, keeper_wasm, tmp_path):
    runner, gateway = cluster
    (first, url), (_, other_url) = (start_worker(WKFLOW_WORKER_TOKEN="w") for _ in range(2))

    def deploy(urls):
        env = {"WKFLOW_WORKER_URL": urls, "WKFLOW_WORKER_TOKEN": "w", "WKFLOW_LEASE_MS": "9000"}
        runner.core.add_class("slow", Component(keeper_wasm, env=env))

    def get(path, token=""):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.get(url + path, headers=headers, trust_env=False)

    deploy(url)
    with Client("slow", url=gateway, token="caller") as client:
        client.start("é 1?")
        eventually((tmp_path / "entered").exists)
        assert (get("/healthz").status_code, get("/metrics", "w").status_code) == (200, 403)
        assert "wkflow_runs_active 1.0" in get("/metrics", "admin").text
        assert httpx.post(f"{url}/wkflow/v1/due/slow/x", trust_env=False).status_code == 401

        deploy(f"{url},{other_url}")
        first.send_signal(signal.SIGTERM)
        eventually(lambda: get("/healthz").status_code == 503)
        (tmp_path / "released").touch()
        assert first.wait(60) == 0
        assert client.result("é 1?", timeout=120) == b"first second"
    assert [p.attempts for p in runner.history("slow", "é 1?").positions] == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        ([], {"WKFLOW_ADMIN_TOKEN": ""}, "needs the gateway's admin token"),
        ([], {"WKFLOW_ADMIN_TOKEN": "caller"}, "HTTP 403: this needs the token that is in"),
        ([], {"WKFLOW_ADMIN_TOKEN": "mistyped"}, "wrong token; check WKFLOW_ADMIN_TOKEN"),
        (["slow=flows:slow", "--url", "{url}/other"], {}, "; check WKFLOW_"),
        (["other=flows:slow"], {}, "no such actor class; is it deployed"),
        (["plain=flows:slow"], {}, "the class is not served by a keeper"),
        (["slow=flows:slow", "--host", "0.0.0.0"], {}, "beyond loopback needs WKFLOW_WORKER_TOKEN"),
    ],
)
def test_it_says_at_its_start_what_is_wrong(cluster, start_worker, arguments, env, cause):
    process, url = start_worker(*(word.format(url=cluster[1]) for word in arguments), **env)
    assert (url, process.wait(60)) == ("", 2)
    assert cause in process.stderr.read()
