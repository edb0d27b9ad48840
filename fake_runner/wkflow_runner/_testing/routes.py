"""The routes of the control API that only a runner under test has."""

from __future__ import annotations

from collections.abc import Callable, Mapping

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


@attrs.define
class ServerContext:
    """What one server's routes share."""

    runner: Runner
    gateway: FaultyGateway
    records: RecordRoutes
    listener: Listener = attrs.field(init=False)


def advance(context: ServerContext, fields: Fields) -> Json:
    ms: int = fields.integer("ms")
    _, clock = _move(context, fields, lambda: context.runner.advance(ms))
    return clock


def advance_to_next(context: ServerContext, fields: Fields) -> Json:
    moment, clock = _move(context, fields, context.runner.advance_to_next)
    return {**clock, "moved": moment is not None}


def _move(
    context: ServerContext, fields: Fields, move: Callable[[], int | None]
) -> tuple[int | None, Json]:
    """With ``count_deleted``, it also tells how many instances are gone afterwards."""
    is_counted, catalog = fields.flag("count_deleted", False), context.runner.core.catalog
    fields.finish()
    before = {one.address for one in catalog._each()} if is_counted else set()
    moment, clock = move(), context.records.clock(fields)
    if is_counted:
        clock["deleted"] = len(before - {one.address for one in catalog._each()})
    return moment, clock


def run(context: ServerContext, fields: Fields, class_name: str, id: str) -> Json:
    fields.finish()
    context.runner.run_until_blocked(class_name, id)
    return context.records.history(fields, class_name, id)


def replay(context: ServerContext, fields: Fields) -> Json:
    """Only code that is served can be named: a request never imports anything."""
    recorded = History.from_json(fields.value("history"))
    class_name = fields.text("class", recorded.instance.class_name)
    fields.finish()
    if class_name not in context.runner.classes:
        raise NotFound(f"the class {class_name!r} is not served")
    if class_name not in context.runner.core.python_classes:
        raise RuntimeError(f"{class_name} is a component, whose code only it can replay")
    verdict = check_replay(context.runner.core.python_classes[class_name].workflow, recorded)
    return {"safe": verdict.safe, **attrs.asdict(verdict)}


def add_stub(context: ServerContext, fields: Fields) -> Json:
    class_name: str = fields.text("class")
    stub = Stub(fields.value("workflow"))
    fields.finish()
    check_class(class_name)
    if (
        class_name in context.runner.classes
        and class_name not in context.runner.core.python_classes
    ):
        raise RuntimeError(f"{class_name} is a component, whose records a stub cannot take over")
    context.runner.core.add_class(class_name, Workflow(stub))
    return {}


def add_mock(context: ServerContext, fields: Fields) -> Json:
    kind: str = fields.choice("kind", _MOCK_KINDS)
    class_name: str = fields.text("class")
    mocks = context.runner.mocks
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
    scope = {"id": fields.text("id", None), "times": fields.times(None if kind == "step" else 1)}
    fields.finish()
    return _mock(adders[kind](class_name, *arguments, **scope))


def list_mocks(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    mocks = context.runner.mocks
    return {
        "mocks": [_mock(mock) for mock in mocks.all()],
        "unmatched": [mock.description for mock in mocks.unmatched()],
    }


def clear_mocks(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    context.runner.mocks.clear()
    return {}


def outbound(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    made = context.runner.outbound_requests()
    return {"requests": [attrs.asdict(one) | {"body": bytes_json(one.body)} for one in made]}


def clear_outbound(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    context.runner.core.components.outbound.clear()
    return {}


def strict(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    return {"violations": context.runner.violations}


def ledger(context: ServerContext, fields: Fields) -> Json:
    found = _ledger(context.runner, fields)
    run_id = fields.text("run_id", None)
    fields.finish()
    return {"entries": [attrs.asdict(entry) for entry in found.entries(run_id)]}


def fail_ledger(context: ServerContext, fields: Fields) -> Json:
    found = _ledger(context.runner, fields)
    prefix = fields.text("prefix", "")
    times = fields.times(1, least=0)
    error = fields.text("error", None)
    fields.finish()
    found.fail(prefix, times, *([] if error is None else [error]))
    return {}


def add_faults(context: ServerContext, fields: Fields) -> Json:
    faults: list[object] = fields.array("faults")
    fields.finish()
    context.gateway.faults.add(faults)
    return {}


def list_faults(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    return {"faults": context.gateway.faults.to_json()}


def clear_faults(context: ServerContext, fields: Fields) -> Json:
    context.gateway.faults.clear(_only_address(fields))
    return {}


def requests(context: ServerContext, fields: Fields) -> Json:
    return {"requests": [one.to_json() for one in context.gateway.log.read(_only_address(fields))]}


def clear_requests(context: ServerContext, fields: Fields) -> Json:
    fields.finish()
    context.gateway.log.clear()
    return {}


async def close_idle(context: ServerContext, fields: Fields) -> Json:
    return {"closed": await context.listener.close_idle(_only_address(fields))}


async def refuse(context: ServerContext, fields: Fields) -> Json:
    for_ms: int = fields.integer("for_ms")
    fields.finish()
    await context.listener.refuse(for_ms)
    return {}


ROUTES: list[ControlRoute] = [
    ("POST", "/clock/advance", advance),
    ("POST", "/clock/next", advance_to_next),
    ("POST", "/instances/{class_name}/{id}/run", run),
    ("POST", "/replay", replay),
    ("POST", "/stubs", add_stub),
    ("POST", "/mocks", add_mock),
    ("GET", "/mocks", list_mocks),
    ("DELETE", "/mocks", clear_mocks),
    ("GET", "/outbound", outbound),
    ("DELETE", "/outbound", clear_outbound),
    ("GET", "/strict", strict),
    ("GET", "/ledger", ledger),
    ("POST", "/ledger/fail", fail_ledger),
    ("POST", "/faults", add_faults),
    ("GET", "/faults", list_faults),
    ("DELETE", "/faults", clear_faults),
    ("GET", "/requests", requests),
    ("DELETE", "/requests", clear_requests),
    ("POST", "/connections/close-idle", close_idle),
    ("POST", "/connections/refuse", refuse),
]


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
