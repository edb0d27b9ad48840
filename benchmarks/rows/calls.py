"""What a client adds to its HTTP library, and whether many tasks slow it down."""

from __future__ import annotations

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.figures import Check, Figures, Row, Sample
from benchmarks.serving import Served, served
from benchmarks.stage import ROOT, Stage, output_of
from benchmarks.timing import expect, medians_in_turn
from wkflow import AsyncClient

_CALL_TIME = "µs a status call"
_CALL_RATE = "Status calls/s from asyncio"

_LIBRARIES = {"Python": "httpx", "C": "libcurl", "Go": "net/http"}
_PROGRAMS = ROOT / "benchmarks/programs"
_STATUS_PATH = "/call/order/0/wasmkeep-workflow/v1/status"
_MANY = 100


@contextmanager
def _one_waiting_order(stage: Stage) -> Iterator[Served]:
    with served(stage.new_folder() / "runner.db") as server, server.client("order") as orders:
        orders.start("0", "tea")
        orders.wait("0", event="approved")
        yield server


@functools.cache
def _programs(stage: Stage) -> dict[str, Path]:
    """Each takes a URL and a count, and prints the median µs of our call and of the bare one."""
    c, go = stage.folder / "status-c", stage.folder / "status-go"
    sources = (_PROGRAMS / "status.c", *ROOT.glob("c/src/*.c"))
    flags = ("-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-Ic/include/wkflow", "-pthread")
    output_of("cc", *flags, *sources, "-lcurl", "-o", c)
    output_of("go", "build", "-buildvcs=false", "-o", go, cwd=_PROGRAMS / "go")
    return {"C": c, "Go": go}


def _status(stage: Stage) -> Iterator[Sample]:
    programs = _programs(stage)
    with _one_waiting_order(stage) as server:
        for subject, seconds in _python_times(server, stage.sizes.calls).items():
            yield Sample(_CALL_TIME, subject, seconds * 1e6)
        for language, program in programs.items():
            ours, bare = map(float, output_of(program, server.url, stage.sizes.calls).split())
            yield Sample(_CALL_TIME, f"{language} client", ours)
            yield Sample(_CALL_TIME, f"bare {_LIBRARIES[language]}", bare)


def _python_times(server: Served, calls: int) -> dict[str, float]:
    url = server.url + _STATUS_PATH
    with (
        server.client("order") as orders,
        httpx.Client(trust_env=False) as bare,
        httpx.HTTPTransport() as transport,
    ):

        def through_transport() -> None:
            response = transport.handle_request(httpx.Request("GET", url))
            response.read()
            expect(response.status_code, 200)

        works = {
            "Python client": lambda: expect(orders.status("0").state, "waiting"),
            "bare httpx": lambda: expect(bare.get(url).status_code, 200),
            "httpx's transport alone": through_transport,
        }
        return medians_in_turn(works, calls)


def _status_checks(figures: Figures) -> Iterator[Check]:
    times = figures[_CALL_TIME]
    for language, library in _LIBRARIES.items():
        ratio = times[f"{language} client"] / times[f"bare {library}"]
        yield Check(f"A status call in {language}, over bare {library}", ratio, "at most", 1.1)


def _tasks(stage: Stage) -> list[Sample]:
    with _one_waiting_order(stage) as server:
        return asyncio.run(_rates(server.url, stage.sizes.seconds))


async def _rates(url: str, seconds: float) -> list[Sample]:
    async with (
        AsyncClient("order", url=url, token="") as orders,
        httpx.AsyncClient(trust_env=False, timeout=60) as bare,
    ):

        async def ours() -> None:
            expect((await orders.status("0")).state, "waiting")

        async def theirs() -> None:
            expect((await bare.get(url + _STATUS_PATH)).status_code, 200)

        return [
            Sample(_CALL_RATE, f"{name}, {tasks} at a time", await _rate(call, tasks, seconds))
            for name, call in (("`AsyncClient`", ours), ("bare httpx", theirs))
            for tasks in (1, _MANY)
        ]


async def _rate(call: Callable[[], Awaitable[None]], tasks: int, seconds: float) -> float:
    await asyncio.gather(*(call() for _ in range(tasks)))  # Opens the connections.
    began = time.perf_counter()

    async def task() -> int:
        calls = 0
        while time.perf_counter() < began + seconds:
            await call()
            calls += 1
        return calls

    calls = await asyncio.gather(*(task() for _ in range(tasks)))
    return sum(calls) / (time.perf_counter() - began)


def _task_checks(figures: Figures) -> Iterator[Check]:
    one, many = (figures[_CALL_RATE][f"`AsyncClient`, {n} at a time"] for n in (1, _MANY))
    yield Check(f"`AsyncClient` with {_MANY} tasks, over one", many / one, "at least", 0.8)


STATUS = Row("One status call in Python, C and Go", (_status,), (_CALL_TIME,), _status_checks)
TASKS = Row("AsyncClient with 100 tasks", (_tasks,), (_CALL_RATE,), _task_checks)
