"""Imports the user's workflow, while the component is built."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import json
import logging
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wkflow_runner._engine import values
from wkflow_runner._engine.workflow import Workflow, as_workflow
from wkflow_runner._guest import loop, preload

_SOURCES = Path(__file__).parents[3]
_MAX_RESULT_BYTES = (
    2**24 - 2**16
)  # A row of the host's database has 16 MiB, the step's name included.


def load_workflow() -> Workflow:
    """Follow the plan that `_build` left beside the sources."""
    os.chdir(_SOURCES)
    plan = json.loads(Path("wkflow-plan.json").read_text())
    values.MAX_RESULT_BYTES = _MAX_RESULT_BYTES
    loop.install()
    if importlib.util.find_spec("httpx"):
        importlib.import_module("wkflow_runner._guest.outgoing").install()
    if importlib.util.find_spec("tzdata"):
        preload.time_zones()

    module = _import(plan["module"], (), None)
    for name, members, place in plan["late_imports"]:
        _import(name, members, place)
    preload.codecs()
    preload.imports_inside_functions()
    preload.own_modules(plan["own_modules"])
    # The host logs what a component prints.
    logging.basicConfig(format="%(levelname)s %(message)s")
    if not logging.getLogger("workflow").level:
        logging.getLogger("workflow").setLevel(logging.INFO)
    found: Any = functools.reduce(getattr, plan["name"].split("."), module)
    return as_workflow(found)


def _import(name: str, members: Sequence[str], place: tuple[str, int] | None) -> Any:
    try:
        __import__(name, fromlist=members)
        return sys.modules[name]
    except BaseException as error:
        frames = [
            (each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)
        ]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno))
        places = [
            (str(Path(file).relative_to(_SOURCES)), line)
            for file, line in frames
            if file != __file__ and Path(file).is_relative_to(_SOURCES)
        ]
        failure = {
            "places": [place, *places] if place else places,
            "error": f"{type(error).__name__}: {error}",
        }
        # Output is the only way out of componentize-py's sandbox.
        print(f"\nwkflow-import-failed {json.dumps(failure)}")
        raise
