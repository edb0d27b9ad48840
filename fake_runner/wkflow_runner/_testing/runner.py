"""The fake runner in one process: it puts a store, a host and the test kit together."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, get_args

from wkflow import Answer, AsyncClient, Client, Request, Status
from wkflow._core import arguments, wire
from wkflow._core.address import Address, check_address
from wkflow._core.call import CallError, Message, Response
from wkflow._core.clock import import_deadline
from wkflow_runner._actors import errands
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.times import Duration, duration_ms, later, moment_ms
from wkflow_runner._engine.workflow import Workflow, WorkflowFunction, as_workflow
from wkflow_runner._errors import DatabaseError, ForkRefused
from wkflow_runner._history.catalog import Catalog
from wkflow_runner._history.history import History
from wkflow_runner._history.names import check_class, check_names, check_served
from wkflow_runner._history.records import Instance, Page
from wkflow_runner._host.clock import MANUAL_START, NEVER, ManualClock, real_now
from wkflow_runner._host.host import Host
from wkflow_runner._host.manual import ManualScheduler
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._instance.runs import new_run_id
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._store.contract import RunnerStore
from wkflow_runner._store.file import FileStore
from wkflow_runner._store.memory import MemoryStore
from wkflow_runner._store.opening import open_file
from wkflow_runner._testing import forks
from wkflow_runner._testing.classes import TestedClass
from wkflow_runner._testing.clients import AsyncCalls, ManualAsyncClient, ManualClient
from wkflow_runner._testing.mocks import MockedCalls, Mocks
from wkflow_runner._testing.moving import Mover
from wkflow_runner._wasm.component import Component
from wkflow_runner._wasm.components import Components, prepare
from wkflow_runner._wasm.outbound import Outbound, OutboundRequest

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")
Clock: TypeAlias = Literal["real", "manual", "auto"]
Env: TypeAlias = Mapping[str, Mapping[str, str]]


class LocalRunner:
    """All of `Runner` but `Runner.serve`, so that the HTTP server can be built on it."""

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
        outbound = Outbound(allow_outbound, lambda request: self._mocks._answer(request))
        for component in (one for one in served.values() if isinstance(one, Component)):
            prepare(component)

        self._clock = clock
        self._config = config or Config()
        self._env = env or {}
        self._is_strict = strict
        self._violations: list[str] = []
        self._classes: list[str] = []
        self._workflows: dict[str, Workflow] = {}
        self._replacing = threading.Lock()
        """While it is held, runs wait before their next position."""
        self._closers: list[Callable[[], None]] = []
        """What to close before the host, such as servers."""
        with ExitStack() as if_it_fails:
            self._store = store = _open_store(db, clock, if_it_fails)
            start = store.left_off_at or MANUAL_START if start is None else start
            manual_clock = ManualClock(max(start, store.left_off_at or 0), store.record_time)
            self._host = host = Host(None if clock == "real" else manual_clock)
            self._catalog = Catalog(store.listing)
            self._mover = Mover(host, host.manual, self._catalog) if host.manual else None
            self._components = components = Components(host, self._catalog, outbound, db)
            if_it_fails.callback(components.close)
            self._mocks = Mocks(
                self._classes, components.classes, host.now, self._settle, self._wake_waiting
            )
            store.on_due = host.wake
            host.add_class(errands.NAME, errands.ErrandClass(store.errands, host), math.inf)
            for name, workflow in served.items():
                self._add_class(name, workflow)
            self._record_time_for_components()
            host.start(MockedCalls(self._mocks))
            if_it_fails.pop_all()

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that are served."""
        return tuple(self._classes)

    @property
    def clock(self) -> Clock:
        return self._clock

    @property
    def mocks(self) -> Mocks:
        return self._mocks

    @property
    def violations(self) -> list[str]:
        """What strict mode has found. Each of these instances has failed."""
        self._settle()
        return list(self._violations)

    def client(self, class_name: str, timeout: float = 30) -> Client:
        """A client that calls this runner directly."""
        if self._host.is_manual:
            return ManualClient(self, class_name, timeout)
        return Client(class_name, timeout=timeout, transport=self)

    def async_client(self, class_name: str, timeout: float = 30) -> AsyncClient:
        """An asyncio client that calls this runner directly."""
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
        check_served(self._classes, class_name, id)
        self._manual()
        assert self._mover is not None
        return self._mover.run_until_blocked(Address(class_name, id))

    def history(self, class_name: str, id: str) -> History:
        """All that is recorded about an instance. Raises `UnknownInstance`."""
        return self._after_due_work(lambda: self._catalog.history(class_name, id))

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
        return self._after_due_work(
            partial(
                self._catalog.instances, class_name, state, after=after, limit=limit, search=search
            )
        )

    def counts(self) -> dict[str, dict[str, int]]:
        """How many instances each class, served or not, has in each state that occurs."""
        return self._after_due_work(self._catalog.counts)

    def outbound_requests(self) -> list[OutboundRequest]:
        """The latest HTTP requests that components made, oldest first, whatever became of them."""
        return self._after_due_work(self._components.outbound.requests)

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
        if self._components.listing and self._components.listing.instance(Address(class_name, id)):
            raise ForkRefused(f"{class_name} is a component, and only it can write its records")
        exists = ForkRefused(f"{escape_for_log(str(address))} already exists")

        def create() -> Instance:
            if self._store.find(address) is not None:
                raise exists
            forks.check_fork(original, at, rerun, self._store.first_fork(original.instance))
            fork = forks.forked(original, new_id, new_run_id(), at, self.now())
            self._store.create_from(fork, forks.watches(fork))
            log.info(
                "%s: forked from %s at position %d",
                escape_for_log(str(address)),
                escape_for_log(id),
                at,
            )
            return fork.instance

        if address in self._host.chain():
            raise exists
        return self._host.in_turn(address, create, math.inf)

    def close(self) -> None:
        """Stop serving, give running steps 5 s to return, and close the database.

        No further step starts. One that does not return in time counts as interrupted.
        """
        if self._host.is_stopping:
            return
        self._host.stop_alarms()
        with ExitStack() as last_first:
            last_first.callback(self._store.close)
            last_first.callback(self._record_time_for_components)
            for close in (self._components.close, self._host.close):
                last_first.callback(close)
            for close in self._closers:
                last_first.callback(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Runner of {', '.join(self.classes) or 'no class'} on the {self.clock} clock>"

    def _record_time_for_components(self) -> None:
        """Their writes do not pass through the store, which tells a later clock where to start."""
        if self._components.classes:
            with suppress(DatabaseError):
                self._store.record_time(self.now())

    def _add_class(self, name: str, workflow: Workflow | Component) -> None:
        """Add a class, or replace one with another of its kind. Its instances stay."""
        self._check_kind(name, is_component=isinstance(workflow, Component))
        if isinstance(workflow, Component):
            self._components.add(name, workflow, self._env.get(name, {}))
        else:
            self._add_python_class(name, workflow)
        if name not in self._classes:
            self._classes.append(name)

    def _check_kind(self, name: str, *, is_component: bool) -> None:
        """The two kinds keep their records apart, so one address could have two instances."""
        others = self._store.listing if is_component else self._components.listing
        if others and Catalog(others).instances(name, limit=1).instances:
            python, component = "Python code or a stub", "a component"
            old, new = (python, component) if is_component else (component, python)
            raise ValueError(
                f"the database has instances of {name} from {old}, which {new} cannot take over: "
                "use another database, or another name for the class"
            )

    def _add_python_class(self, name: str, workflow: Workflow) -> None:
        config, env = workflow._configure(self._config), self._env.get(name, {})
        actors = TestedClass(name, workflow, config, self._store, self._host, env)
        actors.mocks = self._mocks
        actors.is_replaced = partial(self._is_replaced, name, workflow)
        if self._is_strict:
            actors.be_strict(self._violations)
        self._workflows[name] = workflow
        self._host.add_class(name, actors, actors.patience_s)

    def _is_replaced(self, name: str, workflow: Workflow) -> bool:
        with self._replacing:
            return self._workflows[name] is not workflow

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

    def _check_open(self) -> None:
        if self._host.is_closed:
            raise RuntimeError("the runner is closed")

    def _after_due_work(self, work: Callable[[], T]) -> T:
        self._check_open()
        return self._host.after_due_work(work)

    def _settle(self) -> None:
        """On the manual clock, run what is due."""
        if not self._host.is_closed:
            self._host.after_due_work(lambda: None)

    def _manual(self) -> ManualScheduler:
        self._check_open()
        if self._host.manual is None:
            raise RuntimeError("only the manual clock can be moved, and this runner's is real")
        return self._host.manual

    def _wake_waiting(self, class_name: str, event: str, id: str | None) -> None:
        def wake(address: Address) -> None:
            row, now = self._store.find(address), self.now()
            if row is not None and row.standing.state not in FINISHED:
                self._store.reschedule(row, now, now)

        for waiting in self._after_due_work(lambda: self._store.waiting_for(class_name, event)):
            address = Address(class_name, waiting)
            if id in (None, waiting) and address not in self._host.chain():
                self._host.in_turn(address, partial(wake, address), math.inf)


def _open_store(db: str | os.PathLike[str] | None, clock: Clock, opened: ExitStack) -> RunnerStore:
    if db is None or db == ":memory:":
        return MemoryStore()
    database = open_file(db)
    opened.callback(database.close)
    store = FileStore(database)
    if clock == "real":
        store.go_back_to(real_now())
    return store
