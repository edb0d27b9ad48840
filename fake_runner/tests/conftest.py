import functools
import threading

import pytest

from fake_runner.tests.disk import Disk
from wkflow_runner import Config, Runner


@pytest.fixture
def serving():
    """Serve one function as the class "w", and give the runner and a client."""
    runners = []

    def make(workflow, *, others=(), clock="manual", db=None, strict=False, **settings):
        classes, config = {"w": workflow, **dict(others)}, Config(**settings)
        runners.append(Runner(classes, config=config, clock=clock, db=db, strict=strict))
        return runners[-1], runners[-1].client("w")

    yield make
    for runner in runners:
        runner.close()


@pytest.fixture
def started(serving):
    """As `serving`, with the instance w/a started."""

    def make(workflow, input=b"", **settings):
        runner, client = serving(workflow, **settings)
        client.start("a", input)
        return runner, client

    return make


class Gate:
    """A step function that blocks until the test opens it."""

    def __init__(self):
        self._entered = threading.Semaphore(0)
        self._opened = threading.Event()

    def __call__(self):
        self._entered.release()
        assert self._opened.wait(120)
        return "passed"

    def await_entry(self):
        assert self._entered.acquire(timeout=60)

    def open(self):
        self._opened.set()


@pytest.fixture
def gate(serving):
    gate = Gate()
    yield gate
    gate.open()


@pytest.fixture
def disk(monkeypatch):
    return Disk(monkeypatch)


@pytest.fixture(params=["memory", "file"])
def running(request, started, tmp_path):
    """As `started`, once with each store."""
    return functools.partial(started, db=tmp_path / "db" if request.param == "file" else None)
