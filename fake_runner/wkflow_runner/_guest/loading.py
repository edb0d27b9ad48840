"""Imports the user's workflow, while the component is built."""

from __future__ import annotations

import functools
import importlib
import json
import os
import traceback
from pathlib import Path
from typing import Any

from wkflow_runner._guest import loop, preload

_SOURCES = Path(__file__).parents[2]


def load_workflow() -> Any:
    """Follow the plan that `_build` left beside the sources."""
    os.chdir(_SOURCES)
    plan = json.loads(Path("wkflow-plan.json").read_text())
    loop.install()
    if Path("httpx").exists():
        importlib.import_module("wkflow_runner._guest.outgoing").install()
    if Path("tzdata").exists():
        preload.time_zones()

    module = _import(plan["module"], None)
    for name, place in plan["late_imports"]:
        _import(name, place)
    preload.codecs()
    preload.imports_inside_functions()
    return functools.reduce(getattr, plan["name"].split("."), module)


def _import(name: str, place: tuple[str, int] | None) -> Any:
    try:
        return importlib.import_module(name)
    except BaseException as error:
        frames = [
            (frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)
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
