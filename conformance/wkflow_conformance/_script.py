"""The class ``script``: a workflow that does what a case's ``workflow`` lists."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import wkflow
from wkflow_conformance._cases.notation import to_bytes
from wkflow_runner import Fail, Run

Instruction = Mapping[str, Any]


class Script:
    """Its output is the results of its instructions, joined by commas."""

    def __init__(
        self, instructions: Sequence[Instruction], client: Callable[[], wkflow.Client]
    ) -> None:
        self.instructions = instructions
        self.runs = 0
        self.effects: list[str] = []
        """The name of the step, for each time that a step's function was called."""
        self.keys: list[str] = []
        self._client = client

    def __call__(self, wf: Run, input: bytes) -> bytes:
        self.runs += 1
        results = []
        for instruction in self.instructions:
            try:
                results.append(self._follow(instruction, wf, input))
            except BaseException:
                if not instruction.get("catch"):
                    raise
        return b",".join(result for result in results if result is not None)

    def _follow(self, instruction: Instruction, wf: Run, input: bytes) -> bytes | None:
        match instruction:
            case {"step": str(name)}:
                return wf.step_keyed(name, lambda key: self._effect(name, key, instruction))
            case {"try_step": str(name)}:
                key = wf.step_key()
                tried = wf.try_step(name, lambda: self._effect(name, key, instruction))
                return tried.value if tried.ok else f"{tried.error} x{tried.attempts}".encode()
            case {"call": str(id)}:
                return wf.step("call", lambda: self._status_of(id))
            case {"sleep": str(name), "ms": ms}:
                wf.sleep(name, int(ms))
            case {"wait": str(name), "ms": ms}:
                payload = wf.wait_for_event(name, int(ms))
                return b"none" if payload is None else b"[%b]" % payload
            case {"fail": str(message)}:
                raise Fail(message)
            case {"crashes": int(runs)} if self.runs <= runs:
                raise RuntimeError("a bug")
            case {"input": True}:
                return input
            case {"output": str(text)}:
                return to_bytes(text)
        return None

    def _effect(self, name: str, key: str, instruction: Instruction) -> bytes:
        self.effects.append(name)
        self.keys.append(key)
        calls = self.effects.count(name)
        if calls <= instruction.get("failures", 0):
            raise RuntimeError(f"boom {calls}")
        return f"{name}#{calls}".encode()

    def _status_of(self, id: str) -> bytes:
        try:
            return self._client().status(id).state.encode()
        except wkflow.WorkflowError as error:
            return str(error).encode()
