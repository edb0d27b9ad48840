"""How a user names a component. Nothing here needs wasmtime."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import attrs

from wkflow._core.call import Message


class ComponentError(ValueError):
    """A file cannot be served as a component. The message is one line, and names the cause."""


class FromOutside(Message):
    """A request to ``/actor/``, which has no caller."""


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(path)


def _env(env: Mapping[str, str] | None) -> Mapping[str, str]:
    for name, value in (env or {}).items():
        if not (isinstance(name, str) and isinstance(value, str)):
            raise TypeError(f"env holds only strings, and {name!r} or its value is not one")
    return dict(env or {})


@attrs.frozen
class Component:
    """A WasmKeep actor, to serve as a class: ``Runner({"orders": Component("orders.wasm")})``.

    ``env`` is what the actor reads through ``wasmkeep:actor/env``. ``cpu_budget_ms`` is the CPU
    time of one event. An ``internal`` class takes no requests from outside, at ``/actor/``.
    """

    path: Path = attrs.field(converter=_path)
    env: Mapping[str, str] = attrs.field(default=None, converter=_env, kw_only=True, repr=False)
    cpu_budget_ms: int = attrs.field(default=50, kw_only=True)
    internal: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if type(self.cpu_budget_ms) is not int or self.cpu_budget_ms < 1:
            raise ValueError(f"the CPU budget must be 1 ms or more, not {self.cpu_budget_ms!r}")
