"""Finding the code that ``CLASS=module:function`` names."""

from __future__ import annotations

import functools
import importlib
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from wkflow_runner import Workflow
from wkflow_runner._cli.exits import CommandError
from wkflow_runner._engine.workflow import as_workflow
from wkflow_runner._history.names import check_class

_SPEC = re.compile(r"(?P<class_name>[^=]*)=(?P<module>\w+(?:\.\w+)*):(?P<name>\w+(?:\.\w+)*)")


def load_workflows(specs: Iterable[str]) -> dict[str, Workflow]:
    # As `python -m` does; a console script has only its own folder on the path.
    if sys.path[:1] != [str(Path.cwd())]:
        sys.path.insert(0, str(Path.cwd()))
    workflows: dict[str, Workflow] = {}
    for spec in specs:
        try:
            class_name, workflow = _load(spec)
            if class_name in workflows:
                raise ValueError("that class is given twice")
        except ValueError as problem:
            raise CommandError(f"{spec}: {problem}") from None
        workflows[class_name] = workflow
    return workflows


def _load(spec: str) -> tuple[str, Workflow]:
    if spec.endswith(".wasm"):
        raise ValueError("this command needs a Python workflow's source, not a component")
    parts = _SPEC.fullmatch(spec)
    if parts is None:
        raise ValueError("expected CLASS=module:function, such as refunds=shop.flows:refund")
    class_name, module_name, name = parts.groups()
    check_class(class_name)

    module = _import(module_name)
    try:
        found: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ValueError(f"the module {module_name} has no {name}") from None
    try:
        return class_name, as_workflow(found)
    except TypeError as problem:
        raise ValueError(problem) from None


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            hint = "; leave out the .py" if name.endswith(".py") else ""
            raise ValueError(
                f"there is no module {name} in the working directory or on Python's path{hint}"
            ) from None
        where = ""
        if not isinstance(error, SyntaxError):  # Its text already says where.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f" ({frame.filename}, line {frame.lineno})"
        raise ValueError(
            f"importing {name} raised {type(error).__name__}: {error}{where}"
        ) from None
