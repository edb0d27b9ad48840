"""A host for components under wasmtime: WASI, and the ``call`` import written in Python."""

from __future__ import annotations

import faulthandler
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from wasmtime import Engine, Store, WasiConfig
from wasmtime.component import Component, ExportIndex, Linker, Record, Variant

from conformance.drivers.wasm.cache import cached
from wkflow import CallError, Request, Transport

ACTORS = "wasmkeep:actor/actors@0.2.0"

_CALL_TIMEOUT_S = 30  # The wall clock of a real event (K4).

# An engine catches traps with signal handlers. Were faulthandler first enabled after it, as pytest
# may do, its handlers would take their place, and a trap would kill the process.
faulthandler.enable(file=2)
ENGINE = Engine()


class Call(NamedTuple):
    address: str
    method: str
    path: str
    headers: list[tuple[str, str]]
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


Callee = Callable[[Call], Reply]
"""Serves the import, or raises `CallError`. Any other exception ruins the instance."""


def load(wasm: Path) -> Component:
    """Compile a component, or find its machine code in the cache."""

    def compile_into(folder: Path) -> None:
        (folder / "code").write_bytes(Component.from_file(ENGINE, wasm).serialize())

    folder = cached(f"{wasm.stem}-compiled", [wasm, version("wasmtime")], compile_into)
    return Component.deserialize_file(ENGINE, str(folder / "code"))


def define_call(linker: Linker, callee: Callee) -> None:
    def call(_store: object, address: str, request: Any) -> Record | Variant:
        try:
            reply = callee(
                Call(address, request.method, request.path, request.headers, request.body)
            )
        except CallError as error:
            return Variant(error.kind, error.detail)
        response = Record()
        vars(response).update(reply._asdict())
        return response

    with linker.root() as root, root.add_instance(ACTORS) as actors:
        actors.add_func("call", call)


def through(transport: Transport) -> Callee:
    """Serve the import by a transport, such as a fake runner."""

    def callee(call: Call) -> Reply:
        deadline = time.monotonic() + _CALL_TIMEOUT_S
        answer = transport.call(Request(call.address, call.method, call.path, call.body, deadline))
        headers = [] if answer.retry_after is None else [("retry-after", str(answer.retry_after))]
        return Reply(answer.status, headers, answer.body)

    return callee


class Guest:
    """One instance of a component, whose calls go to ``callee``."""

    def __init__(self, wasm: Path, callee: Callee, wasi: WasiConfig | None = None) -> None:
        linker = Linker(ENGINE)
        linker.add_wasip2()
        define_call(linker, callee)
        self.store = Store(ENGINE)
        self.store.set_wasi(wasi or WasiConfig())
        self._instance = linker.instantiate(self.store, load(wasm))

    def invoke(self, name: str | ExportIndex, *arguments: object) -> Any:
        """Call a function that the component's world exports."""
        function = self._instance.get_func(self.store, name)
        if function is None:
            raise LookupError(f"the component exports no {name!r}")
        return function(self.store, *arguments)

    def run(self) -> bool:
        """Run a WASI command, or else the world's own ``run``, and say whether it succeeded."""
        command = self._instance.get_export_index(self.store, "wasi:cli/run@0.2.0")
        run = self._instance.get_export_index(self.store, "run", command)
        return bool(self.invoke(run or "run") != Variant("err"))
