"""What a case runs against: a fake runner of its own, or somebody's server."""

from __future__ import annotations

import contextlib
import re
import secrets
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from wkflow_conformance import _network
from wkflow_conformance._cases.model import Action, Case, Operation
from wkflow_conformance._component.building import component, keeper
from wkflow_conformance._component.outside import Outside
from wkflow_conformance._script import Notes, Script
from wkflow_runner import Config, Runner, UnknownInstance
from wkflow_runner._engine.workflow import as_workflow
from wkflow_runner._host.clock import real_now
from wkflow_runner._testing.request_log import LoggedRequest
from wkflow_runner._testing.server import serve
from wkflow_runner._testing.workers import WorkerInProcess, keeper_env
from wkflow_runner.orders import Orders

_PLACEHOLDER = re.compile(r"\{(run|url|port|tunnel|(closed|silent)_port|(other_)?ca_file)\}")
_STEP_KEY = re.compile(r"([0-9a-f]{32})(-\d+)")


@attrs.frozen
class Remote:
    """A server that is not the suite's."""

    url: str
    token: str | None = attrs.field(default=None, repr=False)
    ca_file: str | None = None


class Stage(contextlib.ExitStack):
    """All that any server offers: a URL and real time."""

    def __init__(self, client_settings: Mapping[str, str]) -> None:
        super().__init__()
        self.client_settings = client_settings
        self._values = {"run": f"conformance-{secrets.token_hex(8)}"}

    @staticmethod
    def for_case(case: Case, remote: Remote | None) -> Stage:
        if remote is None:
            return FakeStage(case)
        return Stage({key: value for key, value in attrs.asdict(remote).items() if value})

    def fill(self, text: str) -> str:
        """Replace placeholders. What one stands for is made when it is first used."""

        def value(placeholder: re.Match[str]) -> str:
            if placeholder[1] not in self._values:
                self._values[placeholder[1]] = str(self._make(placeholder[1]))
            return self._values[placeholder[1]]

        return _PLACEHOLDER.sub(value, text)

    def now(self) -> int:
        return real_now()

    def act(self, action: Action) -> None:
        time.sleep(action.arguments["ms"] / 1000)

    def _make(self, placeholder: str) -> object:
        raise LookupError(f"only the fake runner has {{{placeholder}}}")


class FakeStage(Stage):
    """A fresh runner, which is on the manual clock unless the case is portable."""

    def __init__(self, case: Case) -> None:
        super().__init__({})
        self._case = case
        self._orders = Orders()
        self._notes = Notes(case.workflow)
        self._outside = Outside(self._orders.ledger, self._notes)
        self._last_request = 0
        self._db = None
        if any(step.do == "restart" for step in case.steps):
            self._db = Path(self.enter_context(tempfile.TemporaryDirectory()), "runner.db")
        self._running = self.enter_context(contextlib.ExitStack())
        self._start()

    def now(self) -> int:
        return self._runner.now()

    def act(self, action: Action) -> None:
        arguments = action.arguments
        self._settle()
        match action.do:
            case "advance":
                self._runner.advance(arguments["ms"])
            case "close_idle":
                self._server.close_idle_connections()
            case "restart":
                self._running.close()
                self._last_request = 0
                self._start()
            case "deploy":
                self._notes.instructions = arguments["workflow"]
            case "break_ledger":
                self._orders.ledger.fail(arguments["prefix"], arguments["times"])
            case "cut_step" if self._case.runs_on != "fake":
                self._outside.cuts[arguments["name"]] = arguments["times"]
            case "cut_step":
                self._runner.mocks.cut_step("script", arguments["name"], times=arguments["times"])
            case _:
                super().act(action)

    def prepare(self, operation: Operation) -> None:
        self._server.clear_faults()
        self._server.add_faults(operation.faults)
        if operation.down_ms:
            self._server.refuse_connections(operation.down_ms)

    def new_requests(self) -> list[LoggedRequest]:
        seen = [one for one in self._server.requests() if one.number > self._last_request]
        self._last_request = max((one.number for one in seen), default=self._last_request)
        return seen

    def connections_used(self) -> int:
        return len({request.connection for request in self._server.requests()})

    def stored(self, id: str) -> dict[str, Any]:
        """What the runner holds, once all due work has run, under the keys of ``stored``."""
        self._settle()
        facts: dict[str, Any] = {
            "ledger": [e.entry for e in self._orders.ledger.entries() for _ in range(e.times)],
            "effects": self._notes.effects,
            "keys": _with_runs_numbered(self._notes.keys),
            "runs": self._notes.runs,
        }
        try:
            history = self._runner.history(self._case.client["class"], id)
        except UnknownInstance:
            return {**facts, "exists": False}
        events = [[event.name, event.payload] for event in history.events]
        return {**facts, "exists": True, "input": history.input, "events": events}

    def _start(self) -> None:
        settings = {"hold": False, **self._case.runner}  # As on WasmKeep's own runner.
        token, certificate = settings.pop("token", None), settings.pop("tls", None)
        classes: dict[str, Any] = {"orders": self._orders, "script": Script(self._notes)}
        if self._case.runs_on == "component":
            used = classes.keys() & {self._case.client["class"]}
            classes = {name: component(name, settings) for name in used}
        elif self._case.runs_on == "workers":
            workflows = {name: as_workflow(function) for name, function in classes.items()}
            classes = dict.fromkeys(classes, keeper(keeper_env(is_manual=not self._case.portable)))
        runner = Runner(
            classes,
            config=Config(**settings),
            db=self._db,
            clock="real" if self._case.portable else "manual",
        )
        self._runner = self._running.enter_context(runner)
        if self._case.runs_on == "component":
            runner.core.host.add_class("outside", self._outside)
        elif self._case.runs_on == "workers":
            worker = WorkerInProcess(runner, workflows, Config(**settings))
            self._notes.after_effect = lambda name: (
                worker.cut() if self._outside.is_cut(name) else None
            )
        tls = _network.tls_context(certificate) if certificate else None
        self._server = self._running.enter_context(serve(runner, token=token, tls=tls))
        self._values |= {"url": self._server.url, "port": str(self._server.port)}

    def _settle(self) -> None:
        if not self._case.portable:
            self._runner.advance(0)

    def _make(self, placeholder: str) -> object:
        if placeholder == "tunnel":
            return f"http://127.0.0.1:{self.enter_context(_network.tunnel(self._server.port))}"
        if placeholder.endswith("_port"):
            return self.enter_context(_network.dead_port(silent=placeholder == "silent_port"))
        authority = _network.authority(placeholder.removesuffix("_file"))
        return self.enter_context(authority.cert_pem.tempfile())


def _with_runs_numbered(keys: list[str]) -> list[str]:
    """Step keys (R9) with ``run1``, ``run2`` and so on in place of the random run ids."""
    runs: dict[str, int] = {}

    def number(key: re.Match[str]) -> str:
        return f"run{runs.setdefault(key[1], len(runs) + 1)}{key[2]}"

    return [_STEP_KEY.sub(number, key) for key in keys]
