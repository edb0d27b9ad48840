"""A class whose actors are the instances of a Python workflow."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow._core.clock import monotonic
from wkflow_runner._actors.tracing import TracedStore
from wkflow_runner._engine.attempts import running
from wkflow_runner._engine.errors import leaves
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._host.actors import Alarm
from wkflow_runner._host.host import Host
from wkflow_runner._host.threads import on_a_thread, outside_any_loop
from wkflow_runner._instance.runs import WorkflowClass
from wkflow_runner._store.contract import RunnerStore

T = TypeVar("T")

_LEAST_PATIENCE_S = 2.0
"""With a tiny budget a test asks for many runs, not for calls that find work half done."""

_LOCKS = [threading.Lock() for _ in range(4_096)]
"""Instances share them. None is held while users' code runs, or while another is waited for."""


class PythonClass(WorkflowClass):
    """An `ActorClass`."""

    def __init__(
        self,
        name: str,
        workflow: Workflow,
        config: Config,
        store: RunnerStore,
        host: Host,
        env: Mapping[str, str],
    ) -> None:
        self.patience_s = max(config.run_budget_ms / 1000, _LEAST_PATIENCE_S)
        """How long an instance may work on while the manual clock stands still (R15)."""
        own_host = PythonHost(host, env, self.patience_s)
        super().__init__(name, workflow, config, TracedStore(store, own_host), own_host)
        self._store = store
        self._own_host = own_host

    @property
    def is_retired(self) -> bool:
        return self._own_host.is_retired

    def retire(self) -> None:
        """Have runs that are under way leave their next step to the class that replaces this."""
        self._own_host.is_retired = True

    def is_quick(self, message: Message) -> bool:
        return wire.operation_of(message.method, message.path) == "status"

    def make_due(self, id: str, was_due_by: int) -> None:
        with self.host.lock_of(id):
            row, now = self._store.find(Address(self.name, id)), self.host.now()
            if row and not row.standing.is_over and now < row.standing.due_at <= was_due_by:
                self._store.reschedule(row, now, now)

    def due(self, until: int, limit: int) -> list[Alarm]:
        return list(map(Alarm._make, self._store.due(self.name, until, limit)))

    def next_due_at(self, after: int, *, deletions: bool) -> int | None:
        return self._store.next_due_at(self.name, after, deletions=deletions)


class PythonHost:
    def __init__(self, host: Host, env: Mapping[str, str], patience_s: float) -> None:
        self.now = host.now
        self._host = host
        self._env = env
        self.is_retired = False
        self._patience_s = patience_s

    def lock_of(self, id: str) -> threading.Lock:
        return _LOCKS[hash(id) % len(_LOCKS)]

    def worker(self) -> _Worker:
        return _Worker(self._host, self, monotonic() + self._patience_s)

    def call(self, address: Address, message: Message) -> Response:
        return self._host.call(address, message)

    def env(self, name: str) -> str | None:
        return self._env.get(name, os.environ.get(name))


class _Worker:
    def __init__(self, host: Host, owner: PythonHost, pause_at: float) -> None:
        self.now = host.now
        self._host = host
        self._owner = owner
        self._pause_at = pause_at

    def should_pause(self, moved: int) -> bool:
        is_ending = self._host.is_stopping or self._owner.is_retired
        return is_ending or (moved > 0 and monotonic() >= self._pause_at)

    def is_interrupt(self, error: BaseException) -> bool:
        # Ctrl-C and pytest's own signals arrive on the main thread, and must reach the test.
        if threading.current_thread() is not threading.main_thread():
            return False
        cancelled = getattr(sys.modules.get("asyncio"), "CancelledError", Exception)
        return not all(isinstance(e, (Exception, SystemExit, cancelled)) for e in leaves(error))

    def call_step(self, function: Callable[[], T]) -> T:
        with self._host.may_block():
            return function()

    async def call_beside(self, function: Callable[[], T], blocks: bool) -> T:
        import asyncio  # Slow to import, and most workflows do not need it.

        if (attempt := running.get()) and attempt.has_timeout:
            asyncio.get_running_loop().set_default_executor(_LeavableThreads())
        if not blocks:
            return function()
        # A future cannot carry every exception, such as StopIteration, so it carries a function.
        give = await asyncio.wrap_future(on_a_thread(partial(_outcome_of, function)))
        return give()

    def run_async(self, work: Coroutine[Any, Any, T]) -> T:
        import asyncio

        with self._host.may_block():
            return outside_any_loop(partial(asyncio.run, work))


class _LeavableThreads(ThreadPoolExecutor):
    """For ``asyncio.to_thread`` under a timeout. A loop would wait for a pool's threads to end."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return on_a_thread(partial(function, *args, **kwargs))


def _outcome_of(function: Callable[[], T]) -> Callable[[], T]:
    """Call it now, and give a function that returns or raises what it did."""
    try:
        value = function()
    except BaseException as error:

        def raise_it(error: BaseException = error) -> T:
            raise error

        return raise_it
    return lambda: value
