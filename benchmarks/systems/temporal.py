"""Temporal's dev server, with a worker that runs steps as local activities.

A setting is ``memory``, or a file's journal mode and sync level, as in ``wal,full``.
"""
# The peers are not in the project's environment; `nox -s bench` checks this file against them.
# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="import-not-found"

from __future__ import annotations

import asyncio
import os
import socket
import subprocess
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner, Worker

from benchmarks import usage
from benchmarks.systems import load

T = TypeVar("T")

_QUEUE = "benchmark"
_LIMIT = timedelta(seconds=60)
_DYNAMIC_CONFIG = (
    "history.transferProcessorMaxPollRPS=10000",  # At the default of 20, tasks queue behind it.
    "frontend.enableServerVersionCheck=false",
)


@activity.defn
async def reserve(item: str) -> str:
    return f"reserved {item}"


@activity.defn
async def charge(reserved: str, approver: str) -> str:
    return f"{reserved} for {approver}"


@workflow.defn
class Order:
    def __init__(self) -> None:
        self._approver: str | None = None

    @workflow.signal
    def approved(self, approver: str) -> None:
        self._approver = approver

    @workflow.run
    async def run(self, item: str) -> str:
        step = workflow.execute_local_activity
        reserved = await step(reserve, item, start_to_close_timeout=_LIMIT)
        await workflow.wait_condition(lambda: self._approver is not None)
        return await step(charge, args=[reserved, self._approver], start_to_close_timeout=_LIMIT)


@workflow.defn
class Steps:
    @workflow.run
    async def run(self, count: int) -> None:
        for _ in range(count):
            await workflow.execute_local_activity(reserve, "tea", start_to_close_timeout=_LIMIT)


@contextmanager
def open_system(setting: str, folder: Path) -> Iterator[load.System]:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def wait_for(work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    with _server(setting, folder) as (address, pid):
        client, worker = wait_for(_connect(address))
        others = {
            load.MEMORY: lambda _: usage.peak_mib(pid),
            load.REPLAY_TIME: lambda count: wait_for(_replay_us(client, count)),
        }
        try:
            yield load.System(
                lambda *order: wait_for(_order(client, *order)),
                others=others if setting == "memory" else {},
            )
        finally:
            wait_for(worker.__aexit__(None))


async def _connect(address: str) -> tuple[Client, Worker]:
    client = await Client.connect(address)
    worker = Worker(
        client,
        task_queue=_QUEUE,
        workflows=[Order, Steps],
        activities=[reserve, charge],
        workflow_runner=UnsandboxedWorkflowRunner(),
    )
    return client, await worker.__aenter__()


async def _order(client: Client, id: str, item: str, approver: str) -> str:
    handle = await client.start_workflow(
        Order.run, item, id=id, task_queue=_QUEUE, request_eager_start=True
    )
    await handle.signal(Order.approved, approver)
    return await handle.result()


async def _replay_us(client: Client, count: int) -> float:
    handle = await client.start_workflow(Steps.run, count, id=load.new_id(), task_queue=_QUEUE)
    await handle.result()
    history = await handle.fetch_history()
    replayer = Replayer(workflows=[Steps], workflow_runner=UnsandboxedWorkflowRunner())
    began = time.perf_counter()
    await replayer.replay_workflow(history)
    return (time.perf_counter() - began) / count * 1e6


@contextmanager
def _server(setting: str, folder: Path) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = ["temporal", "server", "start-dev", "--headless", f"--ip={host}", f"--port={port}"]
    command += ["--log-level=never", "--disable-config-file", "--disable-config-env"]
    command += [f"--dynamic-config-value={value}" for value in _DYNAMIC_CONFIG]
    if setting != "memory":
        journal_mode, synchronous = setting.split(",")
        command.append(f"--db-filename={folder / 'temporal.db'}")
        command.append(f"--sqlite-pragma=journal_mode={journal_mode}")
        command.append(f"--sqlite-pragma=synchronous={synchronous}")
    env = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        try:
            if not server.stdout.readline():  # It prints its addresses once it answers.
                raise RuntimeError("Temporal's server did not start")
            yield f"{host}:{port}", server.pid
        finally:
            server.kill()


if __name__ == "__main__":
    load.main(open_system)
