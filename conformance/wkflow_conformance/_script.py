"""The class ``script``: the stub that a case's ``workflow`` lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import wkflow
from wkflow_conformance._cases.notation import to_bytes
from wkflow_runner import Run
from wkflow_runner._testing.stubs import Instruction, Stub, read_instructions

STUB_KEYS = frozenset({"complete", "on_timeout", "on_payload"})
"""An instruction with one of these is written as in any stub, not in the notation of cases."""


class Script(Stub):
    """A stub that counts its runs and effects, and has more instructions, to probe an engine."""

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
        self._instructions = [_without_notation(one) for one in self.instructions]
        return super().__call__(wf, input)

    def _follow(self, instruction: Instruction, wf: Run, input: bytes) -> Iterator[bytes]:
        try:
            match instruction:
                case {"try_step": str(name)}:
                    key, step = wf.step_key(), {**instruction, "step": name}
                    tried = wf.try_step(name, lambda: self._attempt(step, key))
                    yield tried.value or f"{tried.error} x{tried.attempts}".encode()
                case {"call": str(id)}:
                    yield wf.step("call", lambda: self._status_of(id))
                case {"crashes": int(runs)} if self.runs <= runs:
                    raise RuntimeError("a bug")
                case _:
                    yield from super()._follow(instruction, wf, input)
        except BaseException:
            if not instruction.get("catch"):
                raise

    def _attempt(self, step: Instruction, key: str) -> bytes:
        name = step["step"]
        self.effects.append(name)
        self.keys.append(key)
        calls = self.effects.count(name)
        if calls <= step.get("failures", 0):
            raise RuntimeError(f"boom {calls}")
        return f"{name}#{calls}".encode()

    def _status_of(self, id: str) -> bytes:
        try:
            return self._client().status(id).state.encode()
        except wkflow.WorkflowError as error:
            return str(error).encode()


def _without_notation(instruction: Instruction) -> Instruction:
    """A case writes bytes in its own notation, and a number too large for TOML as a string."""
    if not STUB_KEYS.isdisjoint(instruction):
        return read_instructions([instruction], "workflow")[0]
    readers: dict[str, Callable[[str], object]] = {"output": to_bytes, "ms": int}
    return {
        name: readers[name](value) if name in readers and isinstance(value, str) else value
        for name, value in instruction.items()
    }
