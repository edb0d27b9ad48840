"""``serve --reload``: taking up edited Python and rebuilt components, and keeping the instances."""

from __future__ import annotations

import contextlib
import itertools
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wkflow_runner import Component, Runner, Workflow
from wkflow_runner._cli import trials, user_modules
from wkflow_runner._cli.watching import Watch, watching
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm.components import prepare

if TYPE_CHECKING:
    from wkflow_runner import Server

_MAX_REPORTED_INSTANCES = 5


class Reloader:
    """Make it before the code is first loaded. ``load`` gives the Python classes and the stubs."""

    def __init__(self, load: Callable[[], Mapping[str, Workflow]], stubs: list[str]) -> None:
        # Python trusts cached code if its source has the same size and the same whole second.
        sys.dont_write_bytecode = True
        self._read_at = time.time()
        self._load = load
        self._stubs = set(map(Path, stubs))
        self._refused: set[Path] | None = None
        """The files of the last attempt, if it failed."""

    def watching(
        self,
        runner: Runner,
        server: Server,
        classes: Mapping[str, Workflow | Component],
        front: Component | None,
    ) -> contextlib.AbstractContextManager[None]:
        def watch(component: Component, what: str, replace: Callable[[], None]) -> Watch:
            return Watch(lambda: {component.path}, partial(_report, what, replace), self._read_at)

        def replace_front() -> None:
            assert front is not None
            server._site.front = runner.core.components.front(front, runner.core.call)

        watches = [
            watch(one, name, partial(_replace_component, runner, name, one))
            for name, one in classes.items()
            if isinstance(one, Component)
        ]
        if front:
            watches.append(watch(front, "the front", replace_front))
        if names := ", ".join(n for n, one in classes.items() if isinstance(one, Workflow)):
            replace = partial(_report, names, partial(self._replace_python, runner))
            watches.append(Watch(self._python_files, replace, self._read_at))
        return watching(watches)

    def _python_files(self) -> set[Path]:
        files = user_modules.source_files()
        if self._refused is not None:
            files |= self._refused
            # The repair may be a module that does not exist yet.
            for folder in {file.parent for file in files}:
                files.update(folder.glob("*.py"), folder.glob("*/__init__.py"))
        return files | self._stubs

    def _replace_python(self, runner: Runner) -> None:
        excused = trials.already_broken(runner)
        self._refused = None
        with user_modules.imported_afresh():
            try:
                workflows = self._load()
                for name, workflow in workflows.items():
                    _refuse_if_any(trials.broken_by_workflow(runner, name, workflow, excused))
                for name, workflow in workflows.items():
                    runner.core.add_class(name, workflow)
            except Exception as error:
                self._refused = user_modules.source_files() | set(_files_in(error))
                raise


def _report(what: str, replace: Callable[[], None]) -> None:
    try:
        replace()
    except Exception as error:
        reason = "\n  | ".join(map(escape_for_log, str(error).split("\n")))
        log.error("did not reload %s, so the old code goes on serving: %s", what, reason)
    else:
        log.info("reloaded %s", what)


def _replace_component(runner: Runner, class_name: str, component: Component) -> None:
    prepare(component)
    _refuse_if_any(trials.broken_by_component(runner, class_name, component))
    runner.core.add_class(class_name, component)


def _refuse_if_any(broken: Iterator[str]) -> None:
    if first := list(itertools.islice(broken, _MAX_REPORTED_INSTANCES)):
        raise ValueError(
            "it would break running instances. Let them finish or cancel them, and save again; "
            "or put the change under wf.patched.\n" + "\n".join(first)
        )


def _files_in(error: BaseException | None) -> Iterator[Path]:
    """A module whose import failed is forgotten, and only the exception knows its file."""
    while error is not None:
        names = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            names.append(error.filename)
        yield from (Path(name) for name in names if user_modules.is_the_users(name))
        error = error.__context__
