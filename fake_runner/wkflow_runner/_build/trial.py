"""Tries a new component on our host, which links it, checks its exports and keeps its limits.

The workflow's own code is not run: only its author knows an input for it.
"""

from __future__ import annotations

from pathlib import Path

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message
from wkflow_runner._build.findings import BuildError
from wkflow_runner._runner.runner import Runner
from wkflow_runner._wasm.component import Component, ComponentError

_TRIAL = Address("trial", "never-started")
_METHOD, _PATH = wire.STATUS


def try_component(file: Path, *, is_gateway: bool) -> None:
    """Either kind must come to say that an instance is unknown."""
    try:
        if is_gateway:
            with Runner({_TRIAL.class_name: lambda wf, input: None}, clock="manual") as runner:
                env = {"WKFLOW_TOKEN": "trial", "WKFLOW_CLASSES": _TRIAL.class_name}
                handle = runner.core.components.front(
                    Component(file, env=env), runner.core.host.call
                )
                headers = (("authorization", "Bearer trial"),)
                response = handle(Message(_METHOD, f"/call/{_TRIAL}{_PATH}", b"", headers))
        else:
            with Runner({_TRIAL.class_name: Component(file)}, clock="manual") as runner:
                response = runner.core.host.call(_TRIAL, Message(_METHOD, _PATH))
    except (ComponentError, CallError) as error:
        raise BuildError(f"the component fails on our host: {error}") from None
    if response.body != b"no such workflow instance\n":
        answer = f"{response.status} {response.body.decode(errors='replace').strip()}"
        raise BuildError(f"the component fails on our host: it answers {answer}")
