"""Runs a front component as a WasmKeep host does: a new instance for each request."""

from __future__ import annotations

import inspect
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from wasmtime import Store, StoreContext
from wasmtime.component import Component, Linker, ResourceAny, ResourceHost, ResourceType

from conformance.drivers.wasm.host import ENGINE, Call, Callee, Reply, define_call
from gateway.host.wasi_http import INTERFACES, Headers, IncomingRequest, Resource, ResponseOutparam

HANDLER = "wasi:http/incoming-handler@0.2.12"

_KINDS = [kind for resources in INTERFACES.values() for kind in resources.values()]

# wasmtime's Python package converts values through a global, so one thread at a time may use it.
_IN_WASMTIME = threading.Lock()


class Response(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class FrontHost:
    """Safe from many threads. Calling an import that it lacks, such as a socket, traps."""

    def __init__(self, component: Component, env: Mapping[str, str], callee: Callee) -> None:
        self._component = component
        self._handles = _Handles()

        def call_unlocked(call: Call) -> Reply:
            _IN_WASMTIME.release()  # An instance that is slow to answer holds up only its caller.
            try:
                return callee(call)
            finally:
                _IN_WASMTIME.acquire()

        functions: dict[str, dict[str, Callable[..., Any]]] = {
            "wasmkeep:actor/env": {"get": env.get},
            "wasi:cli/environment": {"get-environment": list, "get-arguments": list},
            "wasi:clocks/monotonic-clock": {"now": time.monotonic_ns},
            "wasi:random/random": {"get-random-bytes": os.urandom},
        }
        self._linker = Linker(ENGINE)
        weakref.finalize(self, self._linker.close)  # At exit, before wasmtime's modules are gone.
        define_call(self._linker, call_unlocked)
        for name in component.type.imports(ENGINE):
            interface = name.partition("@")[0]
            if interface in INTERFACES or interface in functions:
                self._define(name, INTERFACES.get(interface, {}), functions.get(interface, {}))
        self._linker.define_unknown_imports_as_traps(component)

    def handle(
        self, method: str, target: str, headers: Headers, body: Iterable[bytes] = ()
    ) -> Response:
        """Serve one request. Raises if the component traps or leaves its response unfinished."""
        request, out = IncomingRequest(method, target, headers, body), ResponseOutparam()
        with _IN_WASMTIME, Store(ENGINE) as store:
            instance = self._linker.instantiate(store, self._component)
            handler = instance.get_export_index(store, HANDLER)
            index = instance.get_export_index(store, "handle", handler)
            handle = instance.get_func(store, index) if index else None
            assert handle is not None
            handle(store, self._handles.give(request), self._handles.give(out))
        if out.response is None or not out.response.contents.finished:
            raise RuntimeError("the front did not finish a response")
        sent = [(name, value.decode("latin-1")) for name, value in out.response.fields.entries]
        return Response(out.response.status, sent, bytes(out.response.contents.written))

    def _define(
        self,
        interface: str,
        resources: Mapping[str, type[Resource]],
        functions: Mapping[str, Callable[..., Any]],
    ) -> None:
        with self._linker.root() as root, root.add_instance(interface) as instance:
            for name, function in functions.items():
                instance.add_func(name, self._handles.wrap(function))
            for name, kind in resources.items():
                instance.add_resource(name, ResourceType.host(_KINDS.index(kind)), self._drop)
                for wit_name, function in _functions_of(name, kind):
                    instance.add_func(wit_name, self._handles.wrap(function))

    def _drop(self, _store: StoreContext, number: int) -> None:
        self._handles.take(number)


def _functions_of(resource: str, kind: type[Resource]) -> Iterator[tuple[str, Callable[..., Any]]]:
    yield f"[constructor]{resource}", kind
    for name, member in vars(kind).items():
        wit_name = f"{resource}.{name.replace('_', '-')}"
        if isinstance(member, staticmethod):
            yield f"[static]{wit_name}", member
        elif inspect.isfunction(member) and not name.startswith("_"):
            yield f"[method]{wit_name}", member


class _Handles:
    """The resources that components hold, by the numbers that stand for them."""

    def __init__(self) -> None:
        self._held: dict[int, Resource] = {}
        self._numbers = itertools.count(1)

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Make a function over resources into one over handles."""

        def over_handles(store: StoreContext, *arguments: Any) -> Any:
            return self.give(function(*(self._look_up(store, value) for value in arguments)))

        return over_handles

    def give(self, value: Any) -> Any:
        if not isinstance(value, Resource):
            return value
        number = next(self._numbers)
        self._held[number] = value
        return ResourceHost.own(number, _KINDS.index(type(value)))

    def take(self, number: int) -> Resource:
        resource = self._held.pop(number)
        if any(other.parent is resource for other in self._held.values()):
            raise RuntimeError(f"a {type(resource).__name__} was given up before its child")
        return resource

    def _look_up(self, store: StoreContext, value: Any) -> Any:
        if not isinstance(value, ResourceAny):
            return value
        handle = value.to_host(store)
        return self.take(handle.rep) if handle.owned else self._held[handle.rep]
