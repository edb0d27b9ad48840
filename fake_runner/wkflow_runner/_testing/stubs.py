"""A workflow that is written as data. It also runs inside a component, so it does no I/O."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from wkflow._core.fields import Fields, decode_bytes
from wkflow_runner._engine.errors import Fail
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.values import checked_name, encode_output, quoted

Instruction = Mapping[str, Any]

_VERBS = ("step", "sleep", "wait", "complete", "fail", "output", "input")
_MAX_DEPTH = 32


class _Completed(BaseException):
    """Leaves every branch that a ``complete`` lies in."""

    def __init__(self, output: bytes) -> None:
        self.output = output


class Stub:
    """A workflow that follows a list of instructions, each a mapping such as JSON gives.

    A bad instruction raises `ValueError`, which gives its place and its field.
    """

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._instructions = read_instructions(instructions, "workflow")

    def __call__(self, wf: Run, input: bytes) -> bytes:
        try:
            return b",".join(self._follow_all(self._instructions, wf, input))
        except _Completed as completed:
            return completed.output

    def _configure(self, config: Config) -> Config:
        """It stands in for WasmKeep's own runner, which holds no instance."""
        return attrs.evolve(config, hold=False)

    def _follow_all(
        self, instructions: Sequence[Instruction], wf: Run, input: bytes
    ) -> list[bytes]:
        return [result for one in instructions for result in self._follow(one, wf, input)]

    def _follow(self, instruction: Instruction, wf: Run, input: bytes) -> Iterator[bytes]:
        """Give what the instruction adds to the output of a stub that reaches its end."""
        match instruction:
            case {"step": name}:
                result: object = wf.step_keyed(name, lambda key: self._attempt(instruction, key))
                yield result if isinstance(result, bytes) else _json_text(result)  # From a mock.
            case {"sleep": name, "ms": ms}:
                wf.sleep(name, ms)
            case {"wait": name}:
                payload = wf.wait_for_event(name, instruction.get("ms"))
                yield b"none" if payload is None else b"[%b]" % payload
                branch = instruction.get("branches", {}).get(payload, ())
                yield from self._follow_all(branch, wf, input)
            case {"complete": output}:
                raise _Completed(output)
            case {"fail": message}:
                raise Fail(message)
            case {"output": output}:
                yield output
            case {"input": True}:
                yield input

    def _attempt(self, step: Instruction, key: str) -> bytes:
        return str(step["step"]).encode()


def read_instructions(data: object, place: str, depth: int = 0) -> list[Instruction]:
    """Check instructions as a user writes them, and give them as `Stub` follows them."""
    if not isinstance(data, list | tuple):
        raise ValueError(f"{place} must be an array of instructions")
    if depth > _MAX_DEPTH:
        raise ValueError(f"{place}: branches nest at most {_MAX_DEPTH} deep")
    return [_instruction(one, f"{place}[{index}]", depth) for index, one in enumerate(data)]


def _instruction(data: object, place: str, depth: int) -> Instruction:
    fields = Fields(data, place)
    assert isinstance(data, Mapping)
    try:
        instruction = _take(fields, _verb(data))
        fields.finish()
    except ValueError as problem:
        raise ValueError(f"{place}: {problem}") from None
    if "wait" in instruction:
        # A wait gives a payload or None, and each may have a branch.
        branches: dict[bytes | None, list[Instruction]] = {
            None: read_instructions(instruction.pop("on_timeout"), f"{place}.on_timeout", depth + 1)
        }
        for payload, branch in instruction.pop("on_payload").items():
            inner = f"{place}.on_payload[{quoted(payload.decode())}]"
            branches[payload] = read_instructions(branch, inner, depth + 1)
        instruction["branches"] = branches
    return instruction


def _verb(data: Mapping[object, object]) -> str:
    verbs = [verb for verb in _VERBS if verb in data]
    if len(verbs) != 1:
        found = ", ".join(quoted(str(name)[:80]) for name in verbs or list(data)[:5]) or "nothing"
        raise ValueError(f"an instruction has one of {', '.join(_VERBS)}; this has {found}")
    return verbs[0]


def _take(fields: Fields, verb: str) -> dict[str, Any]:
    match verb:
        case "step":
            return {verb: checked_name(fields.text(verb))}
        case "sleep":
            return {verb: checked_name(fields.text(verb)), "ms": fields.number("ms")}
        case "wait":
            return _take_wait(fields)
        case "fail":
            return {verb: fields.text(verb)}
        case "input":
            return {verb: fields.flag(verb)}
    return {verb: encode_output(_output(verb, fields.value(verb)))}


def _take_wait(fields: Fields) -> dict[str, Any]:
    name = checked_name(fields.text("wait"))
    ms = fields.number("ms", None)
    on_timeout = fields.value("on_timeout", ())
    on_payload = fields.value("on_payload", {})
    if not isinstance(on_payload, Mapping):
        raise ValueError('"on_payload" must be an object, with instructions for each payload')
    by_bytes = {decode_bytes("on_payload", text): branch for text, branch in on_payload.items()}
    return {"wait": name, "ms": ms, "on_timeout": on_timeout, "on_payload": by_bytes}


def _output(name: str, value: object) -> bytes:
    if isinstance(value, Mapping) and value.keys() == {"json"}:
        try:
            return _json_text(value["json"])
        except (TypeError, ValueError) as problem:
            raise ValueError(f'"{name}" is not JSON: {problem}') from None
    if isinstance(value, str | bytes) or (
        isinstance(value, Mapping) and value.keys() & {"text", "base64", "hex"}
    ):
        return decode_bytes(name, value)
    raise ValueError(f'"{name}" must be a string, {{"json": ...}} or bytes such as {{"hex": ...}}')


def _json_text(value: object) -> bytes:
    return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
