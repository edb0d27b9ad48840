"""The built component is one that a host takes as a front."""

import re

from wkflow_runner._wasm.compiling import engine
from wkflow_runner._wasm.program import load


def test_it_exports_the_http_handler_alone(component):
    exports = load(component).component.type.exports(engine())
    assert list(exports) == ["wasi:http/incoming-handler@0.2.12"]
    functions = [name for export in exports.values() for name in export.ty.exports(engine())]
    assert "handle" in functions


def test_beyond_wasi_it_imports_actors_and_env_alone(component):
    imports = load(component).component.type.imports(engine())
    beyond_wasi = {
        name: set(item.ty.exports(engine()))
        for name, item in imports.items()
        if not re.fullmatch(
            r"wasi:(cli|clocks|filesystem|http|io|random|sockets)/.+@0\.2\.\d+", name
        )
    }
    assert beyond_wasi == {
        "wasmkeep:actor/actors@0.2.0": {
            "request",
            "response",
            "call-error",
            "call",
            "actor-address",
            "self-address",
        },
        "wasmkeep:actor/env@0.2.0": {"get"},
    }
    assert not any(name.startswith("wasi:http/outgoing-handler") for name in imports)
