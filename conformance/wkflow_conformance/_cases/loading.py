"""Reading cases from TOML. Whatever can be wrong with one is found here, before anything runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wkflow_conformance._cases.model import DEFAULT_CLIENT, Action, Case, Operation
from wkflow_conformance._cases.notation import Between, to_bytes
from wkflow_conformance._cases.outcomes import expected_outcomes, take_number
from wkflow_conformance._cases.replies import to_fault
from wkflow_conformance._rules import RULES
from wkflow_conformance._tables import InputError, Table, read_toml

FEATURES = ("http", "wait", "raw", "threads", "short-messages")

_BUILT_IN = Path(__file__).parent.parent / "cases"
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_WAIT_MS = 20_000

_Kinds = Mapping[str, type | tuple[type, ...]]
_CLIENT: _Kinds = {
    "class": str,
    "url": (str, bool),
    "token": str,
    "ca_file": str,
    "timeout_ms": int,
    "retries": int,
}
_RUNNER: _Kinds = {
    **dict.fromkeys(["max_attempts", "backoff_base_ms", "backoff_max_ms"], int),
    **dict.fromkeys(["retention_ms", "run_budget_ms"], int),
    "stale_wake_at": bool,
    "token": str,
    "tls": str,
}
_INSTRUCTION: _Kinds = {
    **dict.fromkeys(["step", "try_step", "sleep", "wait", "fail", "call", "output"], str),
    **dict.fromkeys(["failures", "crashes"], int),
    **dict.fromkeys(["input", "catch"], bool),
    "ms": (int, str),
}
_STORED: _Kinds = {
    **dict.fromkeys(["events", "ledger", "effects", "keys"], list),
    "exists": bool,
    "input": str,
    "runs": int,
}
_ACTIONS: Mapping[str, _Kinds] = {
    "advance": {"ms": int},
    "pause": {"ms": int},
    "close_idle": {},
    "restart": {},
    "deploy": {"workflow": list},
    "break_ledger": {"prefix": str, "times": int},
    "cut_step": {"name": str, "times": int},
}
# The arguments of each operation, with their defaults.
_OPERATIONS: Mapping[str, Mapping[str, Any]] = {
    "open": {},
    "start": {"input": ""},
    "status": {},
    "send_event": {"name": "", "payload": ""},
    "cancel": {},
    "wait": {"timeout_ms": _WAIT_MS, "event": None},
    "statuses": {},
    "http": {},
}


def load_cases(files: Iterable[Path] = ()) -> list[Case]:
    """The cases of these files, or else the suite's own."""
    cases: dict[str, Case] = {}
    for path in list(files) or sorted(_BUILT_IN.glob("*.toml")):
        for case in read_cases(read_toml(path)):
            if cases.setdefault(case.name, case) is not case:
                raise InputError(f"{path}: there is already a case named {case.name}")
    return list(cases.values())


def read_cases(file: Table) -> list[Case]:
    defaults = file.take("defaults", dict, {})
    cases = []
    for name in file.keys_left():
        own = file.take(name, dict)
        table = Table({**defaults, **own}, f"{file.where}: {name}")
        cases.append(_case(name, table, Table(defaults, file.where)))
    return cases


def _case(name: str, table: Table, defaults: Table) -> Case:
    if not _NAME.fullmatch(name):
        raise table.error("a case's name is lower-case words joined by hyphens")
    rules, needs = table.take_list("rules", str), table.take_list("needs", str, [])
    if not rules or not set(rules) <= set(RULES):
        raise table.error("rules must list ids of the protocol's rules, such as S4")
    if not set(needs) <= set(FEATURES):
        raise table.error(f"needs may list only {', '.join(FEATURES)}")
    portable = table.take("portable", bool, False)
    id = table.take("id", str, "{run}" if portable else "o-1")
    workflow = _workflow(table.take("workflow", list, []), table.where)
    client = {**DEFAULT_CLIENT, **({"class": "script"} if workflow else {})}
    for source in (defaults, table):
        client |= _only(source.take_table("client"), _CLIENT)
    if b"\0" in to_bytes(client["class"]):
        raise table.error("drivers are promised that a class never holds NUL")
    env, runner = table.take_strings("env"), _only(table.take_table("runner"), _RUNNER)

    if "steps" in table:
        written = enumerate(table.take("steps", list), 1)
        steps = [_step(Table(step, f"{table.where}: step {n}"), id) for n, step in written]
        table.finish()
    else:
        steps = [_step(table, id)]
    operations = [step for step in steps if isinstance(step, Operation)]
    if not operations:
        raise table.error("it has no operation, so it would check nothing")
    if portable and (env or runner or workflow or not all(map(_suits_any_server, steps))):
        raise table.error("a portable case may use nothing that only the fake runner has")
    if not portable and any(step.do == "http" for step in steps):
        raise table.error("a case with an http step must be portable, or nothing would run it")

    return Case(
        name=name,
        rules=tuple(rules),
        needs=frozenset(needs) | _features_used(client["class"], operations),
        largest_bytes=max(_largest_bytes(operation) for operation in operations),
        portable=portable,
        id=id,
        client=client,
        env=env,
        runner=runner,
        workflow=workflow,
        steps=tuple(steps),
    )


def _step(table: Table, id: str) -> Action | Operation:
    do = table.take("do", str, "status")
    step: Action | Operation
    if do in _ACTIONS:
        step = Action(do, {key: table.take(key, kind) for key, kind in _ACTIONS[do].items()})
        _workflow(step.arguments.get("workflow", []), table.where)
    elif do in _OPERATIONS:
        step = _operation(do, table, id)
    else:
        raise table.error(f"do must be one of {', '.join([*_OPERATIONS, *_ACTIONS])}")
    table.finish()
    return step


def _operation(do: str, table: Table, id: str) -> Operation:
    arguments: dict[str, Any] = {"id": table.take("id", str, id)}
    for key, default in _OPERATIONS[do].items():
        if (
            value := table.take(key, (str, int) if key == "timeout_ms" else str, default)
        ) is not None:
            arguments[key] = value
    if do == "http":
        arguments["line"] = table.take("line", str)
    if do == "open":
        arguments["client"] = _only(table.take_table("client"), _CLIENT)
    if do == "statuses":
        arguments["ids"] = table.take_list("ids", str)
        by_id = table.take("expect_by_id", dict)
        expect = [by_id.get(id) for id in arguments["ids"]]
    else:
        expect = [table.take("expect", (str, dict, list))]
    repeat_while = table.take("repeat_while", (str, dict, list), [])
    if not expect or [] in expect:
        raise table.error("it must allow some outcome")
    expected_outcomes([*expect, repeat_while], 0, f"{table.where}: expect")

    faults = [to_fault(reply, table.where) for reply in table.take("replies", list, [])]
    if "reply" in table:
        faults.append({**to_fault(table.take("reply", (str, dict)), table.where), "times": None})
    return Operation(
        do=do,
        arguments=arguments,
        faults=tuple(faults),
        down_ms=table.take("down_ms", int, 0),
        expect=tuple(expect),
        repeat_while=repeat_while,
        never_shows=tuple(table.take_list("never_shows", str, [])),
        requests=take_number(table, "requests") or _usual_requests(do),
        request=_only(table.take_table("request"), {"line": str, "body": str, "headers": dict}),
        pauses_ms=tuple(table.take_list("pauses_ms", int, [])),
        connections=take_number(table, "connections"),
        took_ms=take_number(table, "took_ms"),
        not_before_ms=table.take("not_before_ms", int, 0),
        stored=_only(table.take_table("stored"), _STORED),
    )


def _workflow(instructions: list[Any], where: str) -> tuple[dict[str, Any], ...]:
    return tuple(_only(Table(one, f"{where}: workflow"), _INSTRUCTION) for one in instructions)


def _only(table: Table, kinds: _Kinds) -> dict[str, Any]:
    values = table.take_optional(kinds)
    table.finish()
    return values


def _suits_any_server(step: Action | Operation) -> bool:
    if isinstance(step, Action):
        return step.do == "pause"
    watched = step.request or step.pauses_ms or step.connections or step.stored
    is_counted = step.requests != _usual_requests(step.do)
    return not (step.faults or step.down_ms or watched or is_counted)


def _usual_requests(do: str) -> Between:
    return Between(0, 0) if do == "open" else Between(1, 1)


def _features_used(class_name: str, operations: list[Operation]) -> set[str]:
    texts = [class_name]
    texts += [one.arguments.get(key, "") for one in operations for key in ("id", "name", "event")]
    used = {
        "wait": any(operation.do == "wait" for operation in operations),
        "threads": any(operation.do == "statuses" for operation in operations),
        "raw": any(
            data.decode("utf-8", "ignore").encode() != data for data in map(to_bytes, texts)
        ),
    }
    return {feature for feature, is_used in used.items() if is_used}


def _largest_bytes(operation: Operation) -> int:
    if operation.requests.high == 0:
        return 0
    sent = [operation.arguments.get(key, "") for key in ("id", "input", "name", "payload")]
    return max(map(len, [*map(to_bytes, sent), *(f.get("body", b"") for f in operation.faults)]))
