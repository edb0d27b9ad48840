"""Building the two classes and the keeper, as ``wkflow-runner build`` does, into its cache."""

from __future__ import annotations

import functools
import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wkflow_conformance._files import InputError
from wkflow_runner import Component

MODULES = {"orders": "wkflow_runner.orders", "script": "wkflow_conformance._component.script"}
KEEPER = "keeper"
_lock = threading.Lock()


def component(class_name: str, settings: Mapping[str, Any]) -> Component:
    """The class with these fields of `Config`, which a component takes from its env."""
    env = {f"WKFLOW_{name.upper()}": json.dumps(value) for name, value in settings.items()}
    with _lock:
        return Component(build(class_name), env={**env, "ORDERS_LEDGER": "outside/main"})


def keeper(env: Mapping[str, str]) -> Component:
    with _lock:
        return Component(build(KEEPER), env=env)


@functools.cache
def build(class_name: str) -> Path:
    try:
        from wkflow_runner._build import build_keeper, build_workflow
        from wkflow_runner._build.findings import BuildError
    except ModuleNotFoundError as error:
        raise InputError(f'{error.name} is missing: pip install ".[build]"') from None
    try:
        if class_name == KEEPER:
            return build_keeper()
        return build_workflow(MODULES[class_name], class_name)
    except BuildError as error:
        raise InputError(f"cannot build {class_name}: {error}") from None
