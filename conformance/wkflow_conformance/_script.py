"""The class ``script``: the stub that a case's ``workflow`` lists. It also runs in a component."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import wkflow
from wkflow_conformance._cases.notation import STUB_KEYS, to_bytes
from wkflow_runner import Config, Run, current
from wkflow_runner._testing.stubs import Instruction, Stub, read_instructions


class Observer(Protocol):
    """What a script tells of its work. It outlives the runner, so its counts outlast a crash."""

    def begin_run(self) -> tuple[int, Sequence[Instruction]]:
        """Give the number of this run, and the instructions that are deployed."""

    def note_effect(self, name: str, key: str) -> int:
        """Give how often the function of a step of this name has now been called."""


class Notes:
    """The `Observer` that a case's ``stored`` is checked against."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.instructions = instructions
        self.runs = 0
        self.effects: list[str] = []
        """The name of the step, for each time that a step's function was called."""
        self.keys: list[str] = []
        self.after_effect: Callable[[str], object] = lambda name: None

    def begin_run(self) -> tuple[int, Sequence[Instruction]]:
        self.runs += 1
        return self.runs, self.instructions

    def note_effect(self, name: str, key: str) -> int:
        self.effects.append(name)
        self.keys.append(key)
        self.after_effect(name)
        return self.effects.count(name)


class Script(Stub):
    """A stub that reports its runs and effects, and has more instructions, to probe an engine."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def __call__(self, wf: Run, input: bytes) -> bytes:
        self._run_number, written = self._observer.begin_run()
        self._instructions = [_without_notation(one) for one in written]
        return super().__call__(wf, input)

    def _configure(self, config: Config) -> Config:
        """Unlike a stub's, its ``hold`` is the case's to set."""
        return config

    def _follow(self, instruction: Instruction, wf: Run, input: bytes) -> Iterator[bytes]:
        try:
            match instruction:
                case {"try_step": str(name)}:
                    key, step = wf.step_key(), {**instruction, "step": name}
                    tried = wf.try_step(name, lambda: self._attempt(step, key))
                    yield tried.value or f"{tried.error} x{tried.attempts}".encode()
                case {"call": str(id)}:
                    yield wf.step("call", lambda: _status_of(id))
                case {"progress": str(value)}:
                    wf.set_progress(value)
                case {"restart": str(again)} if input != again.encode():
                    wf.restart(again)
                case {"crashes": int(runs)} if self._run_number <= runs:
                    raise RuntimeError("a bug")
                case _:
                    yield from super()._follow(instruction, wf, input)
        except BaseException:
            if not instruction.get("catch"):
                raise

    def _attempt(self, step: Instruction, key: str) -> bytes:
        calls = self._observer.note_effect(step["step"], key)
        if calls <= step.get("failures", 0):
            raise RuntimeError(f"boom {calls}")
        return f"{step['step']}#{calls}".encode()


def _status_of(id: str) -> bytes:
    try:
        return current.client("script").status(id).state.encode()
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
