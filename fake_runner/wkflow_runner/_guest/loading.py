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
from typing import Any, NoReturn

from wit_world.imports import env

from wkflow_runner._engine import values
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.workflow import Workflow, as_workflow
from wkflow_runner._guest import loop, preload
from wkflow_runner._guest.files import Files
from wkflow_runner._guest.import_time import ImportTime, Refusal

_SOURCES = Path(__file__).parents[3]


class _Built(Workflow):
    """The user's workflow, which first sets an instance apart from the build that it came from."""

    def __init__(self, workflow: Workflow, files: Files, import_time: ImportTime) -> None:
        super().__init__(workflow)
        self._left_to_do = [import_time.end, files.take_over]

    def __call__(self, wf: Run, input: bytes) -> bytes | str | None:
        while self._left_to_do:
            self._left_to_do[-1]()
            self._left_to_do.pop()
        return super().__call__(wf, input)


def load_workflow() -> Workflow:
    """Follow the plan that `_build` left beside the sources."""
    os.chdir(_SOURCES)
    plan = json.loads(Path("wkflow-plan.json").read_text())
    files, import_time = Files(plan["unnamed"]), ImportTime(plan["own_modules"], env.get)
    files.install()
    import_time.install_environment()
    values.keep_to_a_hosts_limits()
    loop.install()
    if importlib.util.find_spec("httpx"):
        importlib.import_module("wkflow_runner._guest.outgoing").install()
    if importlib.util.find_spec("tzdata"):
        preload.time_zones()

    with import_time.watching(), import_time.watching_clocks():
        module = _import(plan["module"], (), None, import_time)
        for name, members, place in plan["late_imports"]:
            _import(name, members, place, import_time)
        preload.codecs()
        preload.imports_inside_functions()
    if import_time.refusals:
        _fail_the_build(import_time.refusals)
    preload.own_modules(plan["own_modules"])
    # The host logs what a component prints.
    logging.basicConfig(format="%(levelname)s %(message)s")
    if not logging.getLogger("workflow").level:
        logging.getLogger("workflow").setLevel(logging.INFO)
    found: Any = functools.reduce(getattr, plan["name"].split("."), module)
    workflow = _Built(as_workflow(found), files, import_time)
    files.keep([_SOURCES / name for name in plan["files"]])
    return workflow


def _import(
    name: str, members: Sequence[str], place: tuple[str, int] | None, import_time: ImportTime
) -> Any:
    try:
        __import__(name, fromlist=members)
    except BaseException as error:
        frames = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno))
        if place:
            frames.insert(0, (str(_SOURCES / place[0]), place[1]))
        text = f"raises {type(error).__name__} as it is imported: {error}"
        _fail_the_build([*import_time.refusals, Refusal(frames, text)])
    return sys.modules[name]


def _fail_the_build(refusals: Sequence[Refusal]) -> NoReturn:
    for frames, text in refusals:
        places = [(file.removeprefix(f"{_SOURCES}/"), line) for file, line in frames]
        # Output is the only way out of componentize-py's sandbox.
        print(f"\nwkflow-refusal {json.dumps([places, text])}", flush=True)
    raise ImportError("the workflow cannot be built")
