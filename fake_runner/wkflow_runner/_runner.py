"""The fake runner: it puts the store, the engine and a clock together."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from wkflow import Answer, AsyncClient, Client, Request, Status
from wkflow._core import arguments
from wkflow._core.wire import decode_status
from wkflow_runner._calls import Calls, database_failure, new_run_id, status_frame
from wkflow_runner._changes import check_fork, forked
from wkflow_runner._clients import AsyncCalls, ManualAsyncClient, ManualClient
from wkflow_runner._clock import MANUAL_START, Duration, ManualClock, duration_ms, real_now
from wkflow_runner._config import Config, WorkflowFunction, as_workflow
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._errors import DatabaseError, ForkRefused
from wkflow_runner._history.records import History, Instance, Page
from wkflow_runner._log import log, shown
from wkflow_runner._mocks import Mocks
from wkflow_runner._names import check_class, check_names, check_served
from wkflow_runner._runs import Runs
from wkflow_runner._scheduling.manual import ManualScheduler
from wkflow_runner._scheduling.real import RealScheduler
from wkflow_runner._scheduling.turns import Turns, closed_error
from wkflow_runner._store.catalog import Catalog, first_fork
from wkflow_runner._store.opening import open_file, open_memory
from wkflow_runner._store.store import Store

if TYPE_CHECKING:
    import ssl

    from typing_extensions import Self

    from wkflow_runner._http import Server

T = TypeVar("T")

_CLOSING_GRACE_S = 5.0


class Runner:
    """Runs workflows as a WasmKeep cluster would, in this process.

    It is safe to use from many threads. It is also a `wkflow.Transport`.

    Args:
        workflows: The function of each class. Wrap one in `Workflow` to give it its own settings.
        config: The settings of every class.
        db: The SQLite file, which is created if need be. By default everything is in memory.
        clock: With ``"manual"``, time moves only by `advance`, and nothing runs in the background.
        strict: Replay after every step, and fail a workflow that is not deterministic.

    Raises:
        DatabaseError: The file is not ours, is damaged or newer, or another runner is using it.
    """

    def __init__(
        self,
        workflows: Mapping[str, WorkflowFunction],
        *,
        config: Config | None = None,
        db: str | os.PathLike[str] | None = None,
        clock: Literal["real", "manual"] = "real",
        strict: bool = False,
    ) -> None:
        if not isinstance(workflows, Mapping):
            raise TypeError('workflows must map classes to functions, as in {"orders": order}')
        for class_name in workflows:
            check_class(class_name)
        if not isinstance(config, Config | None):
            raise TypeError(f"config must be a Config, not {type(config).__name__}")
        if clock not in ("real", "manual"):
            raise ValueError(f'clock must be "real" or "manual", not {clock!r}')
        served = {name: as_workflow(function) for name, function in workflows.items()}

        self._database = open_memory() if db in (None, ":memory:") else open_file(db)
        try:
            self._store = store = Store(self._database)
            manual = ManualClock(store.left_off_at or MANUAL_START)
            self._now = manual.now if clock == "manual" else real_now
            self._mocks = Mocks(tuple(served), self._now, self._settle, self._wake_waiting)
            self._runs = Runs(served, config or Config(), store, self._now, self._mocks, strict)
        except BaseException:
            self._database.close()
            raise
        self._catalog = Catalog(self._database)
        self._servers: list[Server] = []
        self._closed = False
        self._turns = Turns()
        self._scheduler = (
            ManualScheduler(store, self._runs, self._turns, manual)
            if clock == "manual"
            else RealScheduler(store, self._runs, self._turns)
        )
        self._calls = Calls(store, self._runs, self._scheduler.wake)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that are served."""
        return self._runs.classes

    @property
    def clock(self) -> Literal["real", "manual"]:
        return "manual" if isinstance(self._scheduler, ManualScheduler) else "real"

    @property
    def mocks(self) -> Mocks:
        return self._mocks

    @property
    def violations(self) -> list[str]:
        """What strict mode has found. Each of these instances has failed."""
        self._settle()
        return list(self._runs.violations)

    def client(self, class_name: str, timeout: float = 30) -> Client:
        """A client that calls this runner directly."""
        if self.clock == "manual":
            return ManualClient(self, class_name, timeout)
        return Client(class_name, timeout=timeout, transport=self)

    def async_client(self, class_name: str, timeout: float = 30) -> AsyncClient:
        """An asyncio client that calls this runner directly."""
        if self.clock == "manual":
            return ManualAsyncClient(self, class_name, timeout)
        return AsyncClient(class_name, timeout=timeout, transport=AsyncCalls(self))

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str | None = None,
        *,
        tls: ssl.SSLContext | None = None,
    ) -> Server:
        """Serve HTTP in the background, by default on a free port, until either is closed."""
        self._check_open()
        from wkflow_runner._http import serve  # It needs the `runner` extra, and says so.

        server = serve(self, host=host, port=port, token=token, tls=tls)
        self._servers.append(server)
        return server

    def call(self, request: Request) -> Answer:
        """Serve one call, or raise `wkflow.CallError`."""
        call = self._admitting().admit(request)
        if isinstance(call, Answer):
            return call
        try:
            work = partial(self._calls.answer, call)
            return self._scheduler.call(call.address, work, request.deadline)
        except DatabaseError as error:
            return database_failure(call.address, error)

    async def acall(self, request: Request) -> Answer:
        """`call` for asyncio. Waiting for the instance's turn takes no thread."""
        call = self._admitting().admit(request)
        if isinstance(call, Answer):
            return call
        try:
            work = partial(self._calls.answer, call)
            return await self._scheduler.acall(
                call.address, work, request.deadline, only_reads=call.operation == "status"
            )
        except DatabaseError as error:
            return database_failure(call.address, error)

    def now(self) -> int:
        """The clock, in milliseconds since the Unix epoch."""
        return self._now()

    def advance(self, duration: Duration) -> int:
        """Move the manual clock, running what falls due in order, each at its own time."""
        return self._manual().advance(duration_ms("duration", duration))

    def advance_to_next(self) -> int | None:
        """Move the manual clock to the next wake-up, if there is one, and give that time."""
        return self._manual().advance_to_next()

    def run_until_blocked(self, class_name: str, id: str) -> Status:
        """Move the manual clock until the instance has finished or waits for an event."""
        check_served(self.classes, class_name, id)
        row = self._manual().run_until_blocked(f"{class_name}/{id}")
        return decode_status(status_frame(row.standing, row.positions))

    def history(self, class_name: str, id: str) -> History:
        """All that is recorded about an instance. Raises `UnknownInstance`."""
        return self._look(lambda: self._catalog.history(class_name, id))

    def instances(
        self,
        class_name: str | None = None,
        state: str | None = None,
        *,
        after: str | None = None,
        limit: int = 100,
    ) -> Page:
        """List instances by class and id. Pass a page's ``next`` as ``after`` to go on."""
        listing = self._catalog.instances
        return self._look(lambda: listing(class_name, state, after=after, limit=limit))

    def counts(self) -> dict[str, dict[str, int]]:
        """How many instances each class, served or not, has in each state that occurs."""
        return self._look(self._catalog.counts)

    def fork(
        self, class_name: str, id: str, new_id: str, *, at: int, rerun: bool = False
    ) -> Instance:
        """Start ``new_id`` with a finished instance's record before position ``at``.

        Steps from there on get new keys, so any that was already attempted needs ``rerun``, as
        does a second fork. Raises `UnknownInstance` or `ForkRefused`.
        """
        check_names(class_name, new_id)
        arguments.count("at", at)
        if not isinstance(rerun, bool):
            raise TypeError(f"rerun must be bool, not {type(rerun).__name__}")
        original, address = self.history(class_name, id), f"{class_name}/{new_id}"

        def create() -> Instance:
            if self._store.find(address) is not None:
                raise ForkRefused(f"{shown(address)} already exists")
            check_fork(original, at, rerun, first_fork(self._database, original.instance))
            fork = forked(original, new_id, new_run_id(), at, self.now())
            self._store.create_from(fork)
            log.info("%s: forked from %s at position %d", shown(address), shown(id), at)
            if class_name in self.classes:
                self._scheduler.wake(address, self.now())
            return fork.instance

        if address == self._runs.current():
            raise ForkRefused(f"{shown(address)} already exists")
        return self._scheduler.call(address, create, math.inf)

    def close(self) -> None:
        """Stop serving, give running steps 5 s to return, and close the database.

        No further step starts. One that does not return in time counts as cut.
        """
        if self._runs.is_stopping:
            return
        self._runs.is_stopping = True
        self._scheduler.close()
        try:
            for server in self._servers:
                server.close()
        finally:
            self._closed = True
            try:
                self._turns.close(_CLOSING_GRACE_S)
            finally:
                self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Runner of {', '.join(self.classes) or 'no class'} on the {self.clock} clock>"

    def _admitting(self) -> Calls:
        # A step that is finishing may still call other instances.
        if self._closed and self._runs.current() is None:
            raise closed_error()
        return self._calls

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("the runner is closed")

    def _look(self, work: Callable[[], T]) -> T:
        self._check_open()
        return self._scheduler.look(work)

    def _settle(self) -> None:
        """On the manual clock, run what is due."""
        if not self._closed:
            self._scheduler.look(lambda: None)

    def _manual(self) -> ManualScheduler:
        self._check_open()
        if not isinstance(self._scheduler, ManualScheduler):
            raise RuntimeError("only the manual clock can be moved, and this runner's is real")
        return self._scheduler

    def _wake_waiting(self, class_name: str, event: str, id: str | None) -> None:
        def wake(address: str) -> None:
            row, now = self._store.find(address), self.now()
            if row is not None and row.standing.state not in FINISHED:
                self._store.reschedule(row, now, now)
                self._scheduler.wake(address, now)

        for address in self._look(lambda: self._store.waiting_for(class_name, event, id)):
            if address != self._runs.current():
                self._scheduler.call(address, partial(wake, address), math.inf)
