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
    workers = {
        url: process for process, url in (start_worker(WKFLOW_WORKER_TOKEN="w") for _ in "ab")
    }
    env = {"WKFLOW_WORKER_URL": ",".join(workers), "WKFLOW_WORKER_TOKEN": "w"}
    runner.core.add_class("slow", Component(keeper_wasm, env=env))

    def get(url, token=""):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.get(url, headers=headers, trust_env=False)

    def busy_workers():
        return [url for url in workers if "runs_active 1.0" in get(f"{url}/metrics", "admin").text]

    with Client("slow", url=gateway, token="caller") as client:
        client.start("é 1?")
        eventually((tmp_path / "entered").exists)
        eventually(lambda: len(busy_workers()) == 1)
        [url] = busy_workers()
        assert get(f"{url}/healthz").status_code == 200
        assert get(f"{url}/metrics", "w").status_code == 403
        assert httpx.post(f"{url}/wkflow/v1/due/slow/x", trust_env=False).status_code == 401

        workers[url].send_signal(signal.SIGTERM)
        eventually(lambda: get(f"{url}/healthz").status_code == 503)
        (tmp_path / "released").touch()
        assert workers[url].wait(60) == 0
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
