"""How a user names a component. Nothing here needs wasmtime."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path


class ComponentError(ValueError):
    """A file cannot be served as a component. The message is one line, and names the cause."""


class Component:
    """A WasmKeep actor, to serve as a class: ``Runner({"orders": Component("orders.wasm")})``.

    ``env`` is what the actor reads through ``wasmkeep:actor/env``. ``cpu_budget_ms`` is the CPU
    time of one event. An ``internal`` class takes no requests from outside, at ``/actor/``.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        env: Mapping[str, str] | None = None,
        cpu_budget_ms: int = 50,
        internal: bool = False,
    ) -> None:
        self.path = Path(path)
        self.env = dict(env or {})
        self.cpu_budget_ms = cpu_budget_ms
        self.internal = internal
        for name, value in self.env.items():
            if not (isinstance(name, str) and isinstance(value, str)):
                raise TypeError(f"env holds only strings, and {name!r} or its value is not one")
        if type(cpu_budget_ms) is not int or cpu_budget_ms < 1:
            raise ValueError(f"cpu_budget_ms must be a whole number from 1, not {cpu_budget_ms!r}")

    def __repr__(self) -> str:
        return f"Component({str(self.path)!r})"
