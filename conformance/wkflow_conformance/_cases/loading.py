"""Reading cases from TOML. Whatever can be wrong with one is found here, before anything runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wkflow_conformance._cases.model import DEFAULT_CLIENT, HARMS, Action, Case, Operation
from wkflow_conformance._cases.notation import STUB_KEYS, Between, most_bytes, to_bytes
from wkflow_conformance._cases.outcomes import expected_outcomes, take_number
from wkflow_conformance._cases.replies import to_fault
from wkflow_conformance._files import InputError, Table, read_toml, values_within
from wkflow_conformance._rules import RULES
from wkflow_runner._testing.stubs import read_instructions

FEATURES = (
    *("http", "ca-file", "proxy", "host-port"),
    *("wait", "result", "extensions", "threads", "raw"),
    *("exact-numbers", "exact-messages", "short-messages"),
)

_BUILT_IN = Path(__file__).parent.parent / "cases"
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_WAIT_MS = 20_000
_RULES_OF_WORDING = ("E6", "E7", "E8")
_MOST_EXPANDED_MIB = 256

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
    **dict.fromkeys(["stale_wake_at", "hold"], bool),
    "token": str,
    "tls": str,
}
_INSTRUCTION: _Kinds = {
    **dict.fromkeys(["step", "try_step", "sleep", "wait", "fail", "call", "output"], str),
    **dict.fromkeys(["progress", "restart"], str),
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
    "send_event": {"name": "", "payload": "", "key": None},
    "progress": {},
    "cancel": {},
    "wait": {"timeout_ms": _WAIT_MS, "event": None},
    "result": {"timeout_ms": _WAIT_MS},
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
    defaults = file.typed("defaults", dict, {})
    cases, size = [], 0
    for name in file.names():
        written = {**defaults, **file.typed(name, dict)}
        table = Table(written, f"{file.where}: {name}")
        size += sum(most_bytes(text) for text, _ in values_within(written) if type(text) is str)
        if size > _MOST_EXPANDED_MIB * 2**20:
            raise table.error(
                f"the file's strings expand past the limit of {_MOST_EXPANDED_MIB} MiB"
            )
        cases.append(_case(name, table, Table(defaults, file.where)))
    return cases


def _case(name: str, table: Table, defaults: Table) -> Case:
    if not _NAME.fullmatch(name):
        raise table.error("a case's name is lower-case words joined by hyphens")
    rules, needs = table.array("rules", of=str), table.array("needs", [], of=str)
    if not rules or not set(rules) <= set(RULES):
        raise table.error("rules must list ids of the protocol's rules, such as S4")
    if not set(needs) <= set(FEATURES):
        raise table.error(f"needs may list only {', '.join(FEATURES)}")
    harm = table.choice("core", HARMS, None)
    portable = table.flag("portable", False)
    id = table.text("id", "{run}" if portable else "o-1")
    workflow = _workflow(table.array("workflow", []), table.where)
    client = {**DEFAULT_CLIENT, **({"class": "script"} if workflow else {})}
    for source in (defaults, table):
        client |= _only(source.nested("client", {}), _CLIENT)
    if b"\0" in to_bytes(client["class"]):
        raise table.error("drivers are promised that a class never holds NUL")
    env, runner = table.strings("env"), _only(table.nested("runner", {}), _RUNNER)

    if "steps" in table:
        written = enumerate(table.array("steps"), 1)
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
        harm=harm and HARMS[harm],
        needs=frozenset(needs) | _features_used(rules, client, operations),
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
    do = table.choice("do", [*_OPERATIONS, *_ACTIONS], "status")
    step: Action | Operation
    if do in _ACTIONS:
        step = Action(do, {key: table.typed(key, kind) for key, kind in _ACTIONS[do].items()})
        _workflow(step.arguments.get("workflow", []), table.where)
    else:
        step = _operation(do, table, id)
    table.finish()
    return step


def _operation(do: str, table: Table, id: str) -> Operation:
    arguments: dict[str, Any] = {"id": table.text("id", id)}
    for key, default in _OPERATIONS[do].items():
        if key == "timeout_ms":
            arguments[key] = _milliseconds(table, key, default)
        elif (text := table.text(key, default)) is not None:
            arguments[key] = text
    if do == "http":
        arguments["line"] = table.text("line")
    if do == "open":
        arguments["client"] = _only(table.nested("client", {}), _CLIENT)
    if do == "statuses":
        arguments["ids"] = table.array("ids", of=str)
        by_id = table.typed("expect_by_id", dict)
        expect = [by_id.get(id) for id in arguments["ids"]]
    else:
        expect = [table.typed("expect", (str, dict, list))]
    repeat_while = table.typed("repeat_while", (str, dict, list), [])
    if not expect or [] in expect:
        raise table.error("it must allow some outcome")
    expected_outcomes([*expect, repeat_while], 0, f"{table.where}: expect")

    faults = [to_fault(reply, table.where) for reply in table.array("replies", [])]
    if "reply" in table:
        faults.append({**to_fault(table.typed("reply", (str, dict)), table.where), "times": None})
    return Operation(
        do=do,
        arguments=arguments,
        faults=tuple(faults),
        down_ms=table.typed("down_ms", int, 0),
        expect=tuple(expect),
        repeat_while=repeat_while,
        shows=tuple(table.array("shows", [], of=str)),
        never_shows=tuple(table.array("never_shows", [], of=str)),
        requests=take_number(table, "requests") or _usual_requests(do),
        request=_only(table.nested("request", {}), {"line": str, "body": str, "headers": dict}),
        pauses_ms=tuple(table.array("pauses_ms", [], of=int)),
        connections=take_number(table, "connections"),
        took_ms=take_number(table, "took_ms"),
        not_before_ms=table.typed("not_before_ms", int, 0),
        stored=_only(table.nested("stored", {}), _STORED),
    )


def _milliseconds(table: Table, key: str, default: int) -> int:
    written = str(table.typed(key, (int, str), default))
    if not re.fullmatch(r"[0-9]{1,20}", written):
        raise table.wrong(key, "a whole number of at most 20 digits")
    return int(written)


def _workflow(instructions: list[Any], where: str) -> tuple[dict[str, Any], ...]:
    return tuple(_instruction(Table(one, f"{where}: workflow"), one) for one in instructions)


def _instruction(table: Table, written: dict[str, Any]) -> dict[str, Any]:
    if STUB_KEYS.isdisjoint(written):
        return _only(table, _INSTRUCTION)
    try:
        read_instructions([written], "instruction")
    except ValueError as error:
        raise table.error(str(error)) from None
    return written


def _only(table: Table, kinds: _Kinds) -> dict[str, Any]:
    values = table.present(kinds)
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


def _features_used(
    rules: list[str], client: Mapping[str, Any], operations: list[Operation]
) -> set[str]:
    texts = [client["class"]]
    texts += [one.arguments.get(key, "") for one in operations for key in ("id", "name", "event")]
    used = {
        "wait": any(operation.do == "wait" for operation in operations),
        "result": any(operation.do == "result" for operation in operations),
        "extensions": any(rule.startswith("X") for rule in rules),
        "exact-messages": rules[0] in _RULES_OF_WORDING,
        "ca-file": "ca_file" in client,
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
