"""The test kit of one runner. It plugs in with the first mock, or with strict mode."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message
from wkflow._core.text import format_time
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._runner.clients import LostReply
from wkflow_runner._runner.core import Core
from wkflow_runner._testing.classes import TestedClass
from wkflow_runner._testing.mocks import Mocks
from wkflow_runner._wasm.outbound import OutboundRequest, Outcome


class Kit:
    """A `Plugin`: it makes the classes, and comes between the host and its calls."""

    def __init__(self, core: Core, *, is_strict: bool) -> None:
        self._core = core
        self._is_strict = is_strict
        self.violations: list[str] = []
        self.mocks = Mocks(core, partial(core.plug_in, self))
        if is_strict:
            core.plug_in(self)

    def make_class(
        self, name: str, workflow: Workflow, config: Config, env: Mapping[str, str]
    ) -> TestedClass:
        actors = TestedClass(name, workflow, config, self._core.store, self._core.host, env)
        actors.mocks, actors.live_runs = self.mocks, self._core.live_runs
        if self._is_strict:
            actors.be_strict(self.violations)
        return actors

    def answer_outbound(self, request: OutboundRequest) -> Outcome | None:
        return self.mocks._answer(request)

    def away_until(self, address: Address) -> int | None:
        absence = self.mocks._match("away", address, "") if self.mocks._all else None
        return absence._value if absence else None

    def check_present(self, address: Address) -> None:
        if self.mocks._all and (back_at := self.away_until(address)) is not None:
            until = f"until the runner's clock reaches {format_time(back_at)}"
            raise CallError("failed", f"a mock took the instance away {until}")

    def check_reply(self, address: Address, message: Message) -> None:
        if self.mocks._all:
            operation = wire.operation_of(message.method, message.path)
            if operation and self.mocks._match("lost", address, operation):
                raise LostReply("failed", "a mock lost the reply")
