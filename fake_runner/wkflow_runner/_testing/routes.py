"""The routes of the control API that only a runner under test has."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import attrs

from wkflow._core.fields import Fields, decode_bytes
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._history.export import bytes_json
from wkflow_runner._history.history import History
from wkflow_runner._history.names import check_class
from wkflow_runner._http.control import ControlRoute, Json, NotFound
from wkflow_runner._http.listener import Listener
from wkflow_runner._http.records import RecordRoutes
from wkflow_runner._runner.replay import check_replay
from wkflow_runner._runner.runner import Runner
from wkflow_runner._testing.gateway import FaultyGateway
from wkflow_runner._testing.mocks import Mock
from wkflow_runner._testing.stubs import Stub
from wkflow_runner.orders import Ledger, Orders

_MOCK_KINDS = ("step", "fail-step", "cut-step", "time-out", "lose-reply", "take-away", "http")


class KitRoutes(RecordRoutes):
    """With those of records, the whole control API."""

    listener: Listener
    """It is set once the server listens."""

    def __init__(self, runner: Runner, gateway: FaultyGateway) -> None:
        super().__init__(runner)
        self._gateway = gateway

    def table(self) -> list[ControlRoute]:
        return [
            *super().table(),
            ("POST", "/clock/advance", self.advance),
            ("POST", "/clock/next", self.advance_to_next),
            ("POST", "/instances/{class_name}/{id}/run", self.run),
            ("POST", "/replay", self.replay),
            ("POST", "/stubs", self.add_stub),
            ("POST", "/mocks", self.add_mock),
            ("GET", "/mocks", self.list_mocks),
            ("DELETE", "/mocks", self.clear_mocks),
            ("GET", "/outbound", self.outbound),
            ("DELETE", "/outbound", self.clear_outbound),
            ("GET", "/strict", self.strict),
            ("GET", "/ledger", self.ledger),
            ("POST", "/ledger/fail", self.fail_ledger),
            ("POST", "/faults", self.add_faults),
            ("GET", "/faults", self.list_faults),
            ("DELETE", "/faults", self.clear_faults),
            ("GET", "/requests", self.requests),
            ("DELETE", "/requests", self.clear_requests),
            ("POST", "/connections/close-idle", self.close_idle),
            ("POST", "/connections/refuse", self.refuse),
        ]

    def advance(self, fields: Fields) -> Json:
        ms: int = fields.integer("ms")
        with self._moving_the_clock(fields) as answer:
            self._runner.advance(ms)
        return answer

    def advance_to_next(self, fields: Fields) -> Json:
        with self._moving_the_clock(fields) as answer:
            answer["moved"] = self._runner.advance_to_next() is not None
        return answer

    @contextmanager
    def _moving_the_clock(self, fields: Fields) -> Iterator[Json]:
        """Afterwards the answer gets the time and, if asked, how many instances are gone."""
        is_counted = fields.flag("count_deleted", False)
        fields.finish()
        before = {one.address for one in self.catalog._each()} if is_counted else set()
        answer: Json = {}
        yield answer
        answer.update(self.clock(fields))
        if is_counted:
            answer["deleted"] = len(before - {one.address for one in self.catalog._each()})

    def run(self, fields: Fields, class_name: str, id: str) -> Json:
        fields.finish()
        self._runner.run_until_blocked(class_name, id)
        return self.history(fields, class_name, id)

    def replay(self, fields: Fields) -> Json:
        """Only code that is served can be named: a request never imports anything."""
        recorded = History.from_json(fields.value("history"))
        class_name = fields.text("class", recorded.instance.class_name)
        fields.finish()
        if class_name not in self._runner.classes:
            raise NotFound(f"the class {class_name!r} is not served")
        if class_name in self._runner.core.components.classes:
            raise RuntimeError(f"{class_name} is a component, whose code only it can replay")
        verdict = check_replay(self._runner.core.python_classes[class_name].workflow, recorded)
        return {"safe": verdict.safe, **attrs.asdict(verdict)}

    def add_stub(self, fields: Fields) -> Json:
        class_name: str = fields.text("class")
        stub = Stub(fields.value("workflow"))
        fields.finish()
        check_class(class_name)
        if class_name in self._runner.core.components.classes:
            raise RuntimeError(
                f"{class_name} is a component, whose records a stub cannot take over"
            )
        self._runner.core.add_class(class_name, Workflow(stub))
        return {}

    def add_mock(self, fields: Fields) -> Json:
        kind: str = fields.choice("kind", _MOCK_KINDS)
        class_name: str = fields.text("class")
        mocks = self._runner.mocks
        if kind == "take-away":
            id: str = fields.text("id")
            ms: int = fields.integer("ms")
            fields.finish()
            return _mock(mocks.take_away(class_name, id, ms))

        if kind == "http":
            url: str = fields.text("url")
            given = fields.present(
                {"method": str, "status": int, "error": str, "break_after": int, "id": str}
            )
            given.update(headers=fields.strings("headers"), body=fields.data("body", b""))
            times = fields.times(None)
            fields.finish()
            return _mock(mocks.http(class_name, url, times=times, **given))

        adders: dict[str, Callable[..., Mock]] = {
            "step": mocks.step,
            "fail-step": mocks.fail_step,
            "cut-step": mocks.cut_step,
            "time-out": mocks.time_out,
            "lose-reply": mocks.lose_reply,
        }
        arguments: list[object] = [fields.text("operation" if kind == "lose-reply" else "name")]
        if kind == "step":
            arguments.append(_step_result(fields.value("result")))
        elif kind == "fail-step" and (error := fields.text("error", None)) is not None:
            arguments.append(error)
        only_id, times = fields.text("id", None), fields.times(None if kind == "step" else 1)
        fields.finish()
        return _mock(adders[kind](class_name, *arguments, id=only_id, times=times))

    def list_mocks(self, fields: Fields) -> Json:
        fields.finish()
        mocks = self._runner.mocks
        return {
            "mocks": [_mock(mock) for mock in mocks.all()],
            "unmatched": [mock.description for mock in mocks.unmatched()],
        }

    def clear_mocks(self, fields: Fields) -> Json:
        fields.finish()
        self._runner.mocks.clear()
        return {}

    def outbound(self, fields: Fields) -> Json:
        fields.finish()
        made = self._runner.outbound_requests()
        return {"requests": [attrs.asdict(one) | {"body": bytes_json(one.body)} for one in made]}

    def clear_outbound(self, fields: Fields) -> Json:
        fields.finish()
        self._runner.core.components.outbound.clear()
        return {}

    def strict(self, fields: Fields) -> Json:
        fields.finish()
        return {"violations": self._runner.violations}

    def ledger(self, fields: Fields) -> Json:
        found = _ledger(self._runner, fields)
        run_id = fields.text("run_id", None)
        fields.finish()
        return {"entries": [attrs.asdict(entry) for entry in found.entries(run_id)]}

    def fail_ledger(self, fields: Fields) -> Json:
        found = _ledger(self._runner, fields)
        prefix = fields.text("prefix", "")
        times = fields.times(1, least=0)
        error = fields.text("error", None)
        fields.finish()
        found.fail(prefix, times, *([] if error is None else [error]))
        return {}

    def add_faults(self, fields: Fields) -> Json:
        faults: list[object] = fields.array("faults")
        fields.finish()
        self._gateway.faults.add(faults)
        return {}

    def list_faults(self, fields: Fields) -> Json:
        fields.finish()
        return {"faults": self._gateway.faults.to_json()}

    def clear_faults(self, fields: Fields) -> Json:
        self._gateway.faults.clear(_only_address(fields))
        return {}

    def requests(self, fields: Fields) -> Json:
        logged = self._gateway.log.read(_only_address(fields))
        return {"requests": [one.to_json() for one in logged]}

    def clear_requests(self, fields: Fields) -> Json:
        fields.finish()
        self._gateway.log.clear()
        return {}

    async def close_idle(self, fields: Fields) -> Json:
        return {"closed": await self.listener.close_idle(_only_address(fields))}

    async def refuse(self, fields: Fields) -> Json:
        for_ms: int = fields.integer("for_ms")
        fields.finish()
        await self.listener.refuse(for_ms)
        return {}


def _only_address(fields: Fields) -> str | None:
    address = fields.text("address", None)
    fields.finish()
    return address


def _step_result(value: object) -> object:
    """In the form that a history shows it in, which tells JSON from bytes."""
    if not isinstance(value, Mapping) or not value.keys() & {"json", "text", "base64", "hex"}:
        raise ValueError('"result" must be {"json": ...}, or bytes such as {"text": ...}')
    return value["json"] if value.keys() == {"json"} else decode_bytes("result", value)


def _mock(mock: Mock) -> Json:
    return {"description": mock.description, "matched": mock.matched}


def _ledger(runner: Runner, fields: Fields) -> Ledger:
    wanted = fields.text("class", None)
    runner.core.settle()
    for class_name, actors in runner.core.python_classes.items():
        if isinstance(actors.workflow, Orders) and wanted in (None, class_name):
            return actors.workflow.ledger
    raise NotFound("there is no ledger: the orders example is not served")
