"""A worker inside a runner, to hold keepers to what every place must do."""

from __future__ import annotations

from collections.abc import Mapping
from urllib.parse import unquote

from wkflow import Answer, Request
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._host.actors import Alarm
from wkflow_runner._host.clock import ManualClock
from wkflow_runner._records.workers import DUE, ROUTES
from wkflow_runner._runner.runner import Runner
from wkflow_runner._wasm.outbound import OutboundRequest, Outcome
from wkflow_runner._worker.worker import Worker

_URL = "http://worker.invalid"
_NAME = "_worker"
_AFTER_EVERY_KEEPER = 2**61


def keeper_env(*, is_manual: bool = True) -> dict[str, str]:
    """On the manual clock a lost run is taken up after a second, as one in a component is."""
    return {"WKFLOW_WORKER_URL": _URL, "WKFLOW_LEASE_MS": "1000" if is_manual else "600000"}


class WorkerInProcess:
    """An `ActorClass` whose alarms are keepers' posts, so a run is over before the next call."""

    def __init__(
        self,
        runner: Runner,
        workflows: Mapping[str, Workflow],
        config: Config,
        **env: Mapping[str, str],
    ) -> None:
        self._host = host = runner.core.host
        self._posted: dict[str, None] = {}
        self._is_cut = False
        clock = ManualClock(host.now(), lambda now: None)
        self._worker = Worker(workflows, self, config, env, manual_clock=clock)
        self._worker.after_due_work(lambda: None)
        runner.core.components.outbound.mocked = self._take_post
        host.add_class(_NAME, self)

    def cut(self) -> None:
        """From inside a step: the worker dies before it can commit again."""
        self._is_cut = True

    def call(self, request: Request) -> Answer:
        """As the worker's transport."""
        if self._is_cut and request.path.startswith(f"{ROUTES}commit"):
            raise CallError("failed", "the worker has died", transient=False)
        message = Message(request.method, request.path, request.body)
        response = self._host.call(Address.split(request.address), message)
        return Answer(response.status, response.body)

    def run_alarm(self, id: str) -> None:
        if id in self._posted:
            del self._posted[id]
            self._is_cut = False
            self._worker.wake(Address.split(id), 0)
            self._worker.after_due_work(lambda: None)

    def due(self, until: int, limit: int) -> list[Alarm]:
        now = self._host.now()
        posted = enumerate(list(self._posted))
        return [Alarm(now, _AFTER_EVERY_KEEPER + n, id) for n, id in posted]

    def next_due_at(self, after: int, *, deletions: bool) -> None:
        return None

    def answer(self, id: str, message: Message) -> Response:
        raise CallError("invalid-address", "no such actor class")

    def is_quick(self, message: Message) -> bool:
        return True

    def _take_post(self, request: OutboundRequest) -> Outcome:
        address = unquote(request.url.removeprefix(_URL + DUE))
        self._posted[address] = None
        self._host.wake(Address(_NAME, address), self._host.now())
        return Outcome(202)
