"""What a runner is made of, as the rest of wkflow may use it. Users have `Runner` instead."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol, TypeVar

from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._actors import relay
from wkflow_runner._actors.python import PythonHost
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.times import END_OF_TIME
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._errors import DatabaseError
from wkflow_runner._history.catalog import Catalog
from wkflow_runner._host.clock import MANUAL_START, ManualClock, real_now
from wkflow_runner._host.host import Host, Interference
from wkflow_runner._host.threads import on_a_thread
from wkflow_runner._instance.calls import Calls
from wkflow_runner._runner.admin_client import AdminClient
from wkflow_runner._runner.classes import RunObserver, ServedClass
from wkflow_runner._runner.live_runs import LiveRuns
from wkflow_runner._store.contract import RunnerStore
from wkflow_runner._store.file import FileStore
from wkflow_runner._store.memory import MemoryStore
from wkflow_runner._store.opening import open_file
from wkflow_runner._wasm.calls import Call
from wkflow_runner._wasm.component import Component
from wkflow_runner._wasm.components import Components, prepare
from wkflow_runner._wasm.outbound import Outbound, OutboundRequest, Outcome

T = TypeVar("T")


class Plugin(Interference, Protocol):
    """What comes between a runner and its classes, as the test kit does."""

    def make_class(
        self, name: str, workflow: Workflow, config: Config, env: Mapping[str, str]
    ) -> ServedClass: ...

    def answer_outbound(self, request: OutboundRequest) -> Outcome | None:
        """The outcome of a component's HTTP request, or None to let it go its way."""


class Core:
    """Nothing runs before `start`. It is safe to use from many threads."""

    def __init__(
        self,
        served: Mapping[str, Workflow | Component],
        config: Config,
        db: str | os.PathLike[str] | None,
        *,
        is_manual: bool,
        start_at: int | None,
        env: Mapping[str, Mapping[str, str]],
        allow_outbound: Iterable[str],
    ) -> None:
        outbound = Outbound(allow_outbound, self._answer_outbound)
        for component in (one for one in served.values() if isinstance(one, Component)):
            prepare(component)

        self.classes: list[str] = []
        self.python_classes: dict[str, ServedClass] = {}
        self.closers: list[Callable[[], None]] = []
        """What to close before the host, such as servers."""
        self.live_runs = LiveRuns()
        self._config = config
        self._env = env
        self.plugin: Plugin | None = None
        self._observer: RunObserver | None = None
        self._is_closing = False
        self._changing_classes = threading.RLock()
        with ExitStack() as if_it_fails:
            self.store = store = _open_store(db, is_manual, if_it_fails)
            self._file = Path(db).resolve() if db and isinstance(store, FileStore) else None
            self._checks_order = not is_manual and isinstance(store, FileStore)
            left_off_at = store.left_off_at or 0
            start_at = left_off_at or MANUAL_START if start_at is None else start_at
            clock = ManualClock(max(start_at, left_off_at), store.record_time)
            self.host = host = Host(clock if is_manual else None)
            self.call: Call = host.call
            """Serves a call from outside, which may move an automatic clock."""
            self.catalog = Catalog(store.listing)
            self.admin = AdminClient(self._call_for_operator, self._is_in_the_store)
            self.components = Components(host, self.catalog, outbound, db)
            if_it_fails.callback(self.components.close)
            store.on_due = host.wake
            relays = relay.RelayClass(store.outbox, host, self.python_classes)
            host.add_class(relay.NAME, relays, math.inf)
            for name, workflow in served.items():
                self.add_class(name, workflow)
            self._record_time_for_components()
            if_it_fails.pop_all()

    def start(self, observer: RunObserver) -> None:
        self._observer = observer
        for actors in self.python_classes.values():
            actors.observer = self._observer
        self.host.start()
        if self.host.is_manual:
            self.retry_held()
        elif isinstance(self.store, FileStore):
            on_a_thread(self.retry_held)

    def retry_held(self) -> None:
        """This runner's code may be the mended one. If it fails here, their backoff remains."""
        with suppress(DatabaseError):
            for name, actors in list(self.python_classes.items()):
                for instance in self.catalog._each(name, "held"):
                    if self._is_closing:
                        return
                    actors.make_due(instance.id, END_OF_TIME)

    def add_class(self, name: str, workflow: Workflow | Component) -> None:
        """Add a class, or replace one with another of its kind. Its instances stay."""
        with self._changing_classes:
            self._check_kind(name, is_component=isinstance(workflow, Component))
            if isinstance(workflow, Component):
                self.components.add(name, workflow, self._env.get(name, {}))
            else:
                self._add_python_class(name, workflow)
            if name not in self.classes:
                self.classes.append(name)

    def plug_in(self, plugin: Plugin) -> None:
        """Runs that are under way go on with the plugin from their next step or wait."""
        with self._changing_classes:
            if self.plugin is not plugin:
                self.plugin = plugin
                self.host.interfere(plugin)
                for name, actors in self.python_classes.items():
                    self._add_python_class(name, actors.workflow)

    def check_open(self) -> None:
        if self.host.is_closed:
            raise RuntimeError("the runner is closed")

    def after_due_work(self, work: Callable[[], T]) -> T:
        """On the manual clock, what is due runs first."""
        self.check_open()
        return self.host.after_due_work(work)

    def settle(self) -> None:
        """On the manual clock, run what is due."""
        if not self.host.is_closed:
            self.host.after_due_work(lambda: None)

    def find_problem(self) -> str | None:
        """Why it cannot do its work. It writes to the database to find out."""
        if self.host.is_stopping:
            return "stopping"
        if self._file and not self._file.exists():  # Writes would succeed, and be lost at the end.
            return "the database has been deleted"
        try:
            self.store.record_time(self.host.now())
        except DatabaseError:
            return "the database cannot be written"
        return None

    def close(self) -> None:
        if self._is_closing:
            return
        self._is_closing = True
        self.host.stop_alarms()
        with ExitStack() as last_first:
            last_first.callback(self.store.close)
            last_first.callback(self._record_time_for_components)
            for close in (
                self.live_runs.close,
                self.components.close,
                self.host.close,
                *self.closers,
            ):
                last_first.callback(close)

    def _call_for_operator(self, address: Address, message: Message) -> Response:
        """An instance needs no code to answer, so its class need not be served."""
        self.check_open()
        if address.class_name in self.classes or not self._is_in_the_store(address.class_name):
            return self.host.call(address, message)
        calls = Calls(address.class_name, self.store, PythonHost(self.host, {}, 0))
        return calls.answer(address.id, message)

    def _is_in_the_store(self, class_name: str) -> bool:
        listing = self.components.listing
        return not (listing and Catalog(listing).instances(class_name, limit=1).instances)

    def _add_python_class(self, name: str, workflow: Workflow) -> None:
        config, env = workflow._configure(self._config), self._env.get(name, {})
        if self.plugin:
            actors = self.plugin.make_class(name, workflow, config, env)
        else:
            actors = ServedClass(name, workflow, config, self.store, self.host, env)
            actors.live_runs = self.live_runs
        actors.observer, actors.checks_order = self._observer, self._checks_order
        replaced, self.python_classes[name] = self.python_classes.get(name), actors
        self.host.add_class(name, actors, actors.patience_s, answers_during_runs=True)
        if replaced:
            replaced.successor = actors
            replaced.retire()

    def _check_kind(self, name: str, *, is_component: bool) -> None:
        """The two kinds keep their records apart, so one address could have two instances."""
        others = self.store.listing if is_component else self.components.listing
        if others and Catalog(others).instances(name, limit=1).instances:
            python, component = "Python code or a stub", "a component"
            old, new = (python, component) if is_component else (component, python)
            raise ValueError(
                f"the database has instances of {name} from {old}, which {new} cannot take over: "
                "use another database, or another name for the class"
            )

    def _answer_outbound(self, request: OutboundRequest) -> Outcome | None:
        return self.plugin.answer_outbound(request) if self.plugin else None

    def _record_time_for_components(self) -> None:
        """Their writes do not pass through the store, which tells a later clock where to start."""
        if self.components.classes:
            with suppress(DatabaseError):
                self.store.record_time(self.host.now())


def _open_store(
    db: str | os.PathLike[str] | None, is_manual: bool, opened: ExitStack
) -> RunnerStore:
    if db is None or db == ":memory:":
        return MemoryStore()
    database = open_file(db)
    opened.callback(database.close)
    store = FileStore(database)
    if not is_manual:
        store.go_back_to(real_now())
    return store
