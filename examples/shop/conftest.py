"""Each test gets the whole shop: the web API, the workflows and the mock partners."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

import partners
import saga
import web
from wkflow_runner import Runner, RunnerFactory
from wkflow_runner.schedules import schedule

CLASSES: dict[str, Callable[..., object]] = {
    "orders": saga.fulfil,
    "shipping": saga.ship,
    "reports": saga.report,
    "schedules": schedule,
}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--served", action="store_true", help="use WKFLOW_URL and PARTNERS_URL")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    if config.option.served:  # Only the fake runner has a clock to move.
        items[:] = [test for test in items if "runner" not in test.fixturenames]


@contextmanager
def serving(app: FastAPI) -> Iterator[str]:
    """Serve the app on a free port, and give its URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def partners_url(pytestconfig: pytest.Config) -> Iterator[str]:
    is_served = pytestconfig.option.served
    with nullcontext(os.environ["PARTNERS_URL"]) if is_served else serving(partners.app) as url:
        yield url


@pytest.fixture
def books(partners_url: str) -> Iterator[httpx.Client]:
    with httpx.Client(base_url=partners_url) as client:
        client.delete("/books").raise_for_status()
        yield client


@pytest.fixture
def runner(workflow_runner: RunnerFactory, partners_url: str) -> Runner:
    env = {name: {"PARTNERS_URL": partners_url} for name in CLASSES}
    return workflow_runner(CLASSES, clock="auto", env=env, strict=True, serve=True)


@pytest.fixture
def shop(request: pytest.FixtureRequest) -> Iterator[httpx.Client]:
    if not request.config.option.served:
        request.getfixturevalue("runner")
    with serving(web.app) as url, httpx.Client(base_url=url, timeout=60) as client:
        yield client
