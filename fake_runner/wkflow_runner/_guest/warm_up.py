"""Takes a few made-up instances through their events during the build, with a stand-in host.

Python rewrites code and fills caches as it first runs. In an instance, that would take time, and
each page that it wrote to would have to be copied.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from typing import Any

import componentize_py_runtime as runtime
from componentize_py_types import Err, Ok
from wit_world.imports import actors, streams
from wit_world.imports import wasi_http_types as http
from wit_world.imports import wasmkeep_actor_types as types

from wkflow._core import wire
from wkflow_runner._engine.run import Run
from wkflow_runner._guest.actor import Actor

_ROUNDS = 8


def workflow(wf: Run, input: bytes) -> str:
    wf.step("first", lambda: "text")
    wf.wait_for_event("go", 60_000)
    return wf.step("second", lambda: "text")


def play(actor: Actor, become_new: Callable[[], None]) -> None:
    """Each of the generated bindings goes through ``call_import``, and has its import's name."""
    answers: dict[str, Callable[[], object]] = {
        "query": lambda: Ok(types.Rows([], [[types.Value_Text("_host")]])),  # Of its tables.
        "self_address": lambda: actors.ActorAddress("tenant", "warm", "up"),
        "headers": lambda: _resource(http.Fields),
        "entries": lambda: [("x-wasmkeep-caller", b"build")],
        "method": lambda: http.Method_Get() if method == "GET" else http.Method_Post(),
        "path_with_query": lambda: path,
        "consume": lambda: Ok(_resource(http.IncomingBody)),
        "stream": lambda: Ok(_resource(streams.InputStream)),
        "blocking_read": lambda: Ok(body.pop()) if body else Err(streams.StreamError_Closed()),
        "from_list": lambda: Ok(_resource(http.Fields)),
        "__init__": lambda: _resource(http.OutgoingResponse),
        "body": lambda: Ok(_resource(http.OutgoingBody)),
        "write": lambda: Ok(_resource(streams.OutputStream)),
        "get": lambda: None,
    }
    real = runtime.call_import
    runtime.call_import = lambda *_: answers.get(sys._getframe(1).f_code.co_name, lambda: Ok(0))()
    for _ in range(_ROUNDS):
        actor.on_init()
        for method, path in (wire.START, wire.event_route(b"go"), wire.STATUS):  # noqa: B007
            body = [b"text"]
            actor.handle(_resource(http.IncomingRequest), _resource(http.ResponseOutparam))
            actor.on_alarm()
        become_new()
    runtime.call_import = real


def _resource(kind: Any) -> Any:
    resource = kind.__new__(kind)
    resource.handle, resource.finalizer = 0, weakref.finalize(resource, max, 0, 0)
    return resource
