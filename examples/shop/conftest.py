"""Each test gets the whole shop: the web API, the workflows and the mock partners."""

import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

import partners
import saga
import web
from wkflow_runner import Component, Runner, RunnerFactory

Classes = dict[str, Callable[..., object] | Component]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--components", action="store_true", help="test the built workflows")


def build(name: str) -> Component:
    folder = Path(__file__).parent
    subprocess.run(["wkflow-runner", "build", f"saga:{name}"], cwd=folder, check=True)
    return Component(folder / f"{name}.wasm")


@contextmanager
def serving(app: FastAPI) -> Iterator[str]:
    """Serve the app on a free port, and give its host and port."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def classes(pytestconfig: pytest.Config) -> Classes:
    if pytestconfig.getoption("--components"):
        return {"orders": build("fulfil"), "shipping": build("ship")}
    return {"orders": saga.fulfil, "shipping": saga.ship}


@pytest.fixture
def runner(workflow_runner: RunnerFactory, classes: Classes) -> Iterator[Runner]:
    for books in (partners.charges, partners.reservations, partners.parcels):
        books.clear()
    with serving(partners.app) as host:
        env = {name: {"PARTNERS_URL": f"http://{host}"} for name in classes}
        yield workflow_runner(classes, env=env, allow_outbound=[host], strict=True, serve=True)


@pytest.fixture
def shop(runner: Runner) -> Iterator[httpx.Client]:
    with serving(web.app) as host, httpx.Client(base_url=f"http://{host}") as client:
        yield client
