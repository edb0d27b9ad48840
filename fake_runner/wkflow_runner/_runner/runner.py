"""The runner as its users have it. The test kit and the server are loaded when first used."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from wkflow import Answer, AsyncClient, Client, Request, Status
from wkflow._core import arguments, wire
from wkflow._core.address import Address, check_address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import import_deadline
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.times import Duration, duration_ms, later, moment_ms
from wkflow_runner._engine.workflow import WorkflowFunction, as_workflow
from wkflow_runner._errors import DatabaseError, ForkRefused
from wkflow_runner._history.history import History
from wkflow_runner._history.names import check_class, check_names, check_served
from wkflow_runner._history.records import Instance, Page
from wkflow_runner._host.clock import NEVER
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._runner import forks
from wkflow_runner._runner.core import Core
from wkflow_runner._runner.long_records import LongRecords
from wkflow_runner._wasm.component import Component
from wkflow_runner._wasm.outbound import OutboundRequest

if TYPE_CHECKING:
    import ssl

    from typing_extensions import Self

    from wkflow_runner._host.manual import ManualScheduler
    from wkflow_runner._runner.moving import Mover
    from wkflow_runner._testing.kit import Kit
    from wkflow_runner._testing.mocks import Mocks
    from wkflow_runner._testing.server import Server

Clock: TypeAlias = Literal["real", "manual", "auto"]
Env: TypeAlias = Mapping[str, Mapping[str, str]]


class Runner:
    """Runs workflows as a WasmKeep cluster would, in this process.

    It is safe to use from many threads. It is also a `wkflow.Transport`.

    Args:
        workflows: The function of each class. Wrap one in `Workflow` to give it its own settings.
            A `Component` serves a WebAssembly actor in its place.
        config: The settings of every class.
        db: The SQLite file, which is created if need be. By default everything is in memory.
        clock: With ``"manual"``, time moves only by `advance`, and nothing runs in the background.
            With ``"auto"`` it also moves when a status call finds a sleep or a backoff.
        strict: Replay after every step, and fail a workflow that is not deterministic.
        now: Where a manual clock starts, unless the database is further on.
        env: For each class, the values that ``current.env`` gives before the process's own.
        allow_outbound: Where components may send HTTP requests, each as ``HOST`` or ``HOST:PORT``.

    Raises:
        DatabaseError: The file is not ours, is damaged or newer, or another runner is using it.
    """

    def __init__(
        self,
        workflows: Mapping[str, WorkflowFunction | Component],
        *,
        config: Config | None = None,
        db: str | os.PathLike[str] | None = None,
        clock: Clock = "real",
        strict: bool = False,
        now: datetime | int | None = None,
        env: Env | None = None,
        allow_outbound: Iterable[str] = (),
    ) -> None:
        if not isinstance(workflows, Mapping):
            raise TypeError('workflows must map classes to functions, as in {"orders": order}')
        for class_name in workflows:
            check_class(class_name)
        if not isinstance(config, Config | None):
            raise TypeError(f"config must be a Config, not {type(config).__name__}")
        if clock not in get_args(Clock):
            raise ValueError(f'clock must be "real", "manual" or "auto", not {clock!r}')
        if now is not None and clock == "real":
            raise ValueError("only a manual clock can start at a time of your choice")
        start = None if now is None else moment_ms("now", now)
        for class_name in env or ():
            check_served(list(workflows), class_name, None)
        served = {
            n: w if isinstance(w, Component) else as_workflow(w) for n, w in workflows.items()
        }
        self.core = core = Core(
            served,
            config or Config(),
            db,
            is_manual=clock != "real",
            start_at=start,
            env=env or {},
            allow_outbound=allow_outbound,
        )
        """For the other parts of wkflow. It may change in any release."""
        self._clock = clock
        self._host = core.host
        self._mover: Mover | None = None
        self._kit: Kit | None = None
        self._making_kit = threading.Lock()
        if core.host.manual:
            from wkflow_runner._runner import moving

            self._mover = moving.Mover(core.host, core.host.manual, core.catalog)
        if strict:
            self._test_kit(is_strict=True)
        core.call = self._call
        self._start()

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that are served."""
        return tuple(self.core.classes)

    @property
    def clock(self) -> Clock:
        return self._clock

    @property
    def mocks(self) -> Mocks:
        return self._test_kit().mocks

    @property
    def violations(self) -> list[str]:
        """What strict mode has found. Each of these instances has failed."""
        self.core.settle()
        return list(self._kit.violations if self._kit else ())

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        front: Component | None = None,
    ) -> Server:
        """Serve HTTP in the background, by default on a free port, until either is closed.

        A ``front`` takes the place of the built-in gateway.
        """
        self.core.check_open()
        from wkflow_runner._testing.server import serve  # It says so if an extra is missing.

        server = serve(self, host=host, port=port, token=token, tls=tls, front=front)
        self.core.closers.append(server.close)
        return server

    def client(self, class_name: str, timeout: float = 30) -> Client:
        """A client that calls this runner directly."""
        if self._host.is_manual:
            from wkflow_runner._runner.clients import ManualClient

            return ManualClient(self, class_name, timeout)
        return Client(class_name, timeout=timeout, transport=self)

    def async_client(self, class_name: str, timeout: float = 30) -> AsyncClient:
        """An asyncio client that calls this runner directly."""
        from wkflow_runner._runner.clients import AsyncCalls, ManualAsyncClient

        if self._host.is_manual:
            return ManualAsyncClient(self, class_name, timeout)
        return AsyncClient(class_name, timeout=timeout, transport=AsyncCalls(self))

    def call(self, request: Request) -> Answer:
        """Serve one call, or raise `wkflow.CallError`."""
        address = Address.split(request.address)
        message = Message(request.method, request.path, request.body)
        response = self._call(address, message, import_deadline(request.deadline))
        return Answer(response.status, response.body)

    async def acall(self, request: Request) -> Answer:
        """`call` for asyncio. Waiting for the instance's turn takes no thread."""
        import asyncio  # Slow to import, and blocking programs do not need it.

        address, mover = Address.split(request.address), self._mover_for(request)
        if mover and self._clock == "auto":
            await asyncio.wrap_future(on_a_thread(partial(self._skip_sleeps, mover, address)))
        message = Message(request.method, request.path, request.body)
        response = await self._host.acall(address, message, import_deadline(request.deadline))
        if mover and self._clock == "manual":
            mover.note_poll(address, response.body)
        return Answer(response.status, response.body)

    def now(self) -> int:
        """The clock, in milliseconds since the Unix epoch."""
        return self._host.now()

    def advance(self, duration: Duration) -> int:
        """Move the manual clock, running what falls due in order, each at its own time."""
        manual, ms = self._manual(), duration_ms("duration", duration)
        return manual.alone(lambda: manual.move_to(later(self.now(), ms)))

    def advance_to_next(self) -> int | None:
        """Move the manual clock to the next wake-up, if there is one, and give that time."""
        manual = self._manual()

        def move() -> int | None:
            due_at = manual.next_due_at()
            return None if due_at == NEVER else manual.move_to(due_at)

        return manual.alone(move)

    def run_until_blocked(self, class_name: str, id: str) -> Status:
        """Move the manual clock until the instance has finished or waits for an event.

        That includes its undos, and the children that it waits for.
        """
        check_served(self.core.classes, class_name, id)
        self._manual()
        assert self._mover is not None
        return self._mover.run_until_blocked(Address(class_name, id))

    def history(self, class_name: str, id: str) -> History:
        """All that is recorded about an instance. Raises `UnknownInstance`."""
        return self.core.after_due_work(lambda: self.core.catalog.history(class_name, id))

    def instances(
        self,
        class_name: str | None = None,
        state: str | None = None,
        *,
        after: str | None = None,
        limit: int = 100,
        search: str = "",
    ) -> Page:
        """List instances by class and id, or those whose id has ``search`` in it.

        Pass a page's ``next`` as ``after`` to go on.
        """
        return self.core.after_due_work(
            partial(
                self.core.catalog.instances,
                class_name,
                state,
                after=after,
                limit=limit,
                search=search,
            )
        )

    def counts(self) -> dict[str, dict[str, int]]:
        """How many instances each class, served or not, has in each state that occurs."""
        return self.core.after_due_work(self.core.catalog.counts)

    def outbound_requests(self) -> list[OutboundRequest]:
        """The latest HTTP requests that components made, oldest first, whatever became of them."""
        return self.core.after_due_work(self.core.components.outbound.requests)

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
        original, address = self.history(class_name, id), Address(class_name, new_id)
        forks.check_kind(self.core.store, original)
        exists = ForkRefused(f"{escape_for_log(str(address))} already exists")

        def create() -> Instance:
            if self.core.store.find(address) is not None:
                raise exists
            earlier = self.core.store.forks(original.instance)
            forks.check_fork(original, at, rerun, earlier[0] if earlier else None)
            fork = forks.create_fork(self.core.store, original, new_id, at, self.now())
            log.info(
                "%s: forked from %s at position %d",
                escape_for_log(str(address)),
                escape_for_log(id),
                at,
            )
            return fork

        if address in self._host.chain():
            raise exists
        return self._host.in_turn(address, create, math.inf)

    def resume(self, class_name: str, id: str) -> None:
        """Try a held instance now, or give new attempts to the step that made one fail.

        Its id and its keys stay. Raises `UnknownInstance`, or `RuntimeError` with the reason if
        the instance is in another state, or its failure has had effects, such as an undo.
        """
        check_names(class_name, id)
        self.core.admin.resume(Address(class_name, id))

    def delete(self, class_name: str, id: str) -> None:
        """Remove a finished or held instance, and free its id. Nothing is undone.

        Raises `UnknownInstance`, or `RuntimeError` if the instance is in another state.
        """
        check_names(class_name, id)
        self.core.admin.delete(Address(class_name, id))

    def close(self) -> None:
        """Stop serving, give running steps 5 s to return, and close the database.

        No further step starts. One that does not return in time counts as interrupted.
        """
        self.core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Runner of {', '.join(self.classes) or 'no class'} on the {self.clock} clock>"

    def _start(self) -> None:
        self.core.start(LongRecords())

    def _test_kit(self, *, is_strict: bool = False) -> Kit:
        from wkflow_runner._testing.kit import Kit

        with self._making_kit:
            self._kit = self._kit or Kit(self.core, is_strict=is_strict)
            return self._kit

    def _call(self, address: Address, message: Message, deadline: float) -> Response:
        mover = self._mover_for(message)
        if mover and self._clock == "auto":
            self._skip_sleeps(mover, address)
        response = self._host.call(address, message, deadline)
        if mover and self._clock == "manual":
            mover.note_poll(address, response.body)
        return response

    def _mover_for(self, request: Request | Message) -> Mover | None:
        """The mover, if this is a program's status call on a clock that can be moved."""
        is_status = request.path == wire.STATUS[1] and request.method == wire.STATUS[0]
        return self._mover if is_status and not self._host.chain() else None

    def _skip_sleeps(self, mover: Mover, address: Address) -> None:
        if not self._host.is_closed:
            with suppress(CallError, DatabaseError):  # The call itself meets these too.
                check_address(*address)
                mover.skip_sleeps(address)

    def _manual(self) -> ManualScheduler:
        self.core.check_open()
        if self._host.manual is None:
            raise RuntimeError("only the manual clock can be moved, and this runner's is real")
        return self._host.manual
