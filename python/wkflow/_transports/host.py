"""The call inside a WebAssembly component: the host's ``wasmkeep:actor/actors@0.2.0`` import."""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any

from wkflow._core.call import Answer, CallError, CallErrorKind, Request
from wkflow._transports.response import retry_after_seconds

IN_COMPONENT = sys.platform == "wasi"

_DEFAULT_BINDING = "wit_world.imports.actors"

# A component holds only the modules that were imported while it was built.
if IN_COMPONENT:
    with contextlib.suppress(ImportError):
        importlib.import_module(_DEFAULT_BINDING)
    with contextlib.suppress(ImportError):  # It needs cattrs, which only typed values need.
        importlib.import_module("wkflow._core.codec.converter")

_KINDS: dict[str, CallErrorKind] = {
    "CallError_InvalidAddress": "invalid-address",
    "CallError_Reentrant": "reentrant",
    "CallError_TooLarge": "too-large",
    "CallError_Timeout": "timeout",
    "CallError_Failed": "failed",
}


class HostTransport:
    """Makes calls through the host. The host's own deadline applies, and nothing is retried.

    Args:
        actors: The module that componentize-py generated for the import. It is needed only where
            an application's bindings are not named ``wit_world``.
    """

    def __init__(self, actors: Any = None) -> None:
        self._actors: Any = actors or sys.modules.get(_DEFAULT_BINDING)
        if self._actors is None:
            raise RuntimeError(
                f"there is no {_DEFAULT_BINDING}: import wasmkeep:actor/actors@0.2.0 in the "
                "component's world, or pass its binding as transport=HostTransport(actors)"
            )

    def call(self, request: Request) -> Answer:
        message = self._actors.Request(request.method, request.path, [], request.body)
        try:
            response = self._actors.call(request.address, message)
        except Exception as error:
            # The bindings raise Err(case), from a module whose name the application chooses.
            case = getattr(error, "value", None)
            kind = _KINDS.get(type(case).__name__)
            if kind is None:
                raise
            raise CallError(kind, getattr(case, "value", "")) from None
        values = (value for name, value in response.headers if name.lower() == "retry-after")
        return Answer(response.status, response.body, retry_after_seconds(next(values, None)))
