"""A compiled component, linked from its own list of imports, so that any WASI 0.2 will do."""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from wasmtime import WasmtimeError
from wasmtime import component as wit

from wkflow_runner._log import escape_for_log
from wkflow_runner._wasm import (
    bridge,
    imports,
    wasi_http,
    wasi_io,
    wasi_outgoing,
    wasi_system,
)
from wkflow_runner._wasm.compiling import compiled, engine
from wkflow_runner._wasm.component import ComponentError
from wkflow_runner._wasm.signatures import describe

HANDLE = "wasi:http/incoming-handler#handle"

_RESOURCES = wasi_io.RESOURCES | wasi_http.RESOURCES | wasi_outgoing.RESOURCES
_WASI = wasi_io.FUNCTIONS | wasi_system.FUNCTIONS | wasi_http.FUNCTIONS | wasi_outgoing.FUNCTIONS
TYPE_NUMBERS = {kind: n for n, kind in enumerate([wasi_io.Resource, *_RESOURCES.values()])}

_INTERFACE = re.compile(r"(?P<name>(?P<package>[^/]+)/(?P<interface>[^@]+))@0\.2\.\d+")
_MEMBER = re.compile(r"\[(constructor|method|static)\]([^.]+)\.?(.*)")
_FOR_A_FRONT = ("actors", "calls", "env", "blobs")
_LOADING = threading.Lock()


class Export(NamedTuple):
    place: wit.ExportIndex
    type: wit.FuncType


class Program:
    """Serves any number of instances, on any threads."""

    def __init__(self, path: Path) -> None:
        self.component, self.digest = compiled(path)
        self.size = path.stat().st_size
        self.linker = wit.Linker(engine())
        self.host_interfaces: list[str] = []
        """Those of WasmKeep's from which it imports a function."""
        self.exports: dict[str, Export] = {}
        """A function of an interface is named ``interface#function``, with no version."""
        self._signatures: dict[str, bridge.Signature] = {}
        self._callbacks: list[object] = []
        self._resources: list[wit.ResourceType] = []
        with self.linker.root() as root:
            for name, item in self.component.type.imports(engine()).items():
                if isinstance(item.ty, wit.ComponentInstanceType):
                    with root.add_instance(name) as instance:
                        self._link(instance, name, item.ty)
                elif not isinstance(item.ty, wit.ValType):
                    raise _unknown(name)
        for name, item in self.component.type.exports(engine()).items():
            self._find_exports(name, item.ty)

    def signature(self, export: str) -> bridge.Signature:
        if export not in self._signatures:
            self._signatures[export] = bridge.Signature(self.exports[export].type)
        return self._signatures[export]

    def check_actor(self) -> None:
        if missing := [name for name in (HANDLE, *imports.EXPORTS) if name not in self.exports]:
            names = ", ".join(name.partition("#")[0] for name in missing)
            raise ComponentError(f"its world is not wasmkeep:actor@0.2.0: it lacks {names}")
        for name, expected in imports.EXPORTS.items():
            _check_signature(name, self.exports[name].type, expected)

    def check_front(self) -> None:
        if HANDLE not in self.exports:
            raise ComponentError("it is not a front: it lacks wasi:http/incoming-handler")
        if beyond := [name for name in self.host_interfaces if name not in _FOR_A_FRONT]:
            raise ComponentError(f"a front may not import wasmkeep:actor/{beyond[0]}")

    def _find_exports(self, name: str, type: Any, within: str | None = None) -> None:
        outer = self.component.get_export_index(within) if within else None
        if isinstance(type, wit.ComponentInstanceType) and not within:
            for inner, item in type.exports(engine()).items():
                self._find_exports(inner, item.ty, name)
        elif isinstance(type, wit.FuncType):
            place = self.component.get_export_index(name, outer)
            assert place is not None
            key = f"{within.partition('@0.2.')[0]}#{name}" if within else name
            self.exports[key] = Export(place, type)

    def _link(
        self, instance: wit.LinkerInstance, name: str, type: wit.ComponentInstanceType
    ) -> None:
        parts = _INTERFACE.fullmatch(name)
        members = {member: item.ty for member, item in type.exports(engine()).items()}
        # An interface of plain types needs nothing of a host.
        has_functions = not all(isinstance(kind, wit.ValType) for kind in members.values())
        if parts and parts["package"] == "wasmkeep:actor":
            if parts["interface"] not in (*imports.FUNCTIONS, "blobs"):
                raise _unknown(name)
            if has_functions:
                self.host_interfaces.append(parts["interface"])
        elif has_functions and (not parts or parts["name"] not in _WASI):
            raise _unknown(name)
        for member, kind in members.items():
            if isinstance(kind, wit.ResourceType) and kind not in self._resources:
                self._resources.append(kind)  # `use` repeats a resource, also by another name.
                number = TYPE_NUMBERS[_RESOURCES.get(member, wasi_io.Resource)]
                bridge.define_resource(instance, member, number)
            elif parts and isinstance(kind, wit.FuncType):
                if function := _function(parts, member, kind):
                    callback = bridge.define(instance, member, kind, function)
                elif method := _method(member):
                    callback = bridge.define(instance, member, kind, method, takes_guest=False)
                else:  # It links, and ends the event when it is used.
                    what = "blobs" if parts["interface"] == "blobs" else f"{member} of {name}"
                    callback = bridge.define(instance, member, None, imports.unsupported(what))
                self._callbacks.append(callback)


def _function(parts: re.Match[str], member: str, type: wit.FuncType) -> Callable[..., Any] | None:
    if parts["package"] == "wasmkeep:actor":
        if parts["interface"] == "blobs":
            return None
        if member not in imports.FUNCTIONS[parts["interface"]]:
            raise _unknown(f"{member} of {parts[0]}")
        expected, function = imports.FUNCTIONS[parts["interface"]][member]
        _check_signature(f"{member} of {parts[0]}", type, expected)
        return function
    return _WASI[parts["name"]].get(member)


def _method(member: str) -> Callable[..., Any] | None:
    of_resource = _MEMBER.fullmatch(member)
    if not of_resource or of_resource[2] not in _RESOURCES:
        return None
    kind = _RESOURCES[of_resource[2]]
    return getattr(kind, of_resource[3].replace("-", "_"), None) if of_resource[3] else kind


def _check_signature(name: str, type: wit.FuncType, expected: str) -> None:
    if (found := describe(type)) != expected:
        raise ComponentError(
            f"{escape_for_log(name)} must be {expected}, not {escape_for_log(found)}"
        )


def _unknown(name: str) -> ComponentError:
    return ComponentError(
        f"it imports {escape_for_log(name)}, which a WasmKeep host does not offer"
    )


def load(path: Path, check: Callable[[Program], None] = lambda _: None) -> Program:
    """The program in a file, which is compiled and linked again only when the file changes."""
    try:
        status = path.stat()
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        with _LOADING:
            program = _load(path.resolve(), version)
        check(program)
    except OSError as error:
        raise ComponentError(f"cannot read {escape_for_log(str(path))}: {error.strerror}") from None
    except (ComponentError, TypeError, WasmtimeError) as error:
        cause = " ".join(str(error).split())
        raise ComponentError(f"cannot serve {escape_for_log(str(path))}: {cause}") from None
    return program


@functools.lru_cache(maxsize=16)
def _load(path: Path, _version: object) -> Program:
    return Program(path)
