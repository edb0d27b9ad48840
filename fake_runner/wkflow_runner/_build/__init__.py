"""Turns a workflow, the gateway or the keeper into a component that a WasmKeep host runs."""

from __future__ import annotations

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from wkflow_runner._build.bundle import LIBRARIES, Bundle
from wkflow_runner._build.cache import cached
from wkflow_runner._build.componentize import INPUTS, componentize
from wkflow_runner._build.findings import BuildError, refusal
from wkflow_runner._build.trial import try_component

Report = Callable[[str], object]
"""Is told of each stage as it begins."""


def _unreported(text: str) -> None:
    pass


def build_workflow(module: str, name: str, report: Report = _unreported) -> Path:
    """The component for ``module:name``, as a file in the cache. Raises `BuildError`."""
    report(f"reading {module} and what it imports")
    entry = "wkflow_runner._guest.workflow"
    bundle = Bundle()
    bundle.add(module, is_users=True)
    bundle.add(entry)
    if f"{LIBRARIES}httpx/__init__.py" in bundle.files:
        bundle.add("wkflow_runner._guest.outgoing")

    if bundle.findings:
        raise BuildError(refusal(sorted(bundle.findings)))

    own = sorted(m.name for path, m in bundle.modules.items() if not path.startswith(LIBRARIES))
    plan = {"module": module, "name": name, "own_modules": own, "late_imports": bundle.late_imports}
    plan["unnamed"] = unnamed = sorted(bundle.nearby - bundle.files.keys())
    bundle.files |= dict.fromkeys(unnamed, b"")
    plan["files"] = sorted(bundle.files)
    bundle.files["wkflow-plan.json"] = json.dumps(plan).encode()
    return _build("workflow", entry, bundle, report)


def build_gateway(report: Report = _unreported) -> Path:
    """The gateway, as a file in the cache."""
    return _build_ours("gateway", "wkflow_runner._guest.gateway.handler", report)


def build_keeper(report: Report = _unreported) -> Path:
    """The keeper, as a file in the cache. It is the same for every workflow."""
    return _build_ours("workflow", "wkflow_runner._guest.keeper", report)


def _build_ours(world: str, entry: str, report: Report) -> Path:
    bundle = Bundle()
    bundle.add(entry)
    return _build(world, entry, bundle, report)


def _build(world: str, entry: str, bundle: Bundle, report: Report) -> Path:
    built = False

    def make(file: Path) -> None:
        nonlocal built
        report(f"building a component of {len(bundle.modules)} modules (about 20 s)")
        file.write_bytes(componentize(world, entry, bundle.files, bundle.modules))
        report("compiling it, and trying it on our host (about 20 s)")
        try_component(file, is_gateway=world == "gateway")
        built = True

    inputs = [version("componentize-py").encode(), *(file.read_bytes() for file in INPUTS)]
    for path, content in sorted(bundle.files.items()):
        inputs += [path.encode(), content]
    file = cached(inputs, make)
    if not built:
        report("nothing has changed since an earlier build")
    return file
