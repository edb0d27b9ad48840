"""Finding the unfinished instances that new code would break. Nothing that is served changes."""

from __future__ import annotations

import contextlib
import logging
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from wkflow import WorkflowError
from wkflow._core.address import Address
from wkflow._core.clock import monotonic
from wkflow_runner import Component, Runner, UnknownInstance, Verdict, Workflow, check_replay
from wkflow_runner._host.host import CALL_TIMEOUT_S
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._wasm.components import folder_beside
from wkflow_runner._wasm.index import actor_file

_ORDER_CHANGED = "the code changed the order of its steps"  # R12


def already_broken(runner: Runner) -> set[Address]:
    """Those that the served code breaks, which would otherwise hold up every edit.

    Ask before the new code is imported: the old code may import modules as it runs.
    """
    served = [(name, one.workflow) for name, one in runner.core.python_classes.copy().items()]
    return {address for name, code in served for address, _ in _unsafe(runner, name, code)}


def broken_by_workflow(
    runner: Runner, class_name: str, workflow: Workflow, excused: set[Address]
) -> Iterator[str]:
    for address, verdict in _unsafe(runner, class_name, workflow):
        if address not in excused:
            yield f"{escape_for_log(str(address))}: {verdict}"


def _unsafe(
    runner: Runner, class_name: str, workflow: Workflow
) -> Iterator[tuple[Address, Verdict]]:
    for address in _unfinished(runner, class_name):
        with contextlib.suppress(UnknownInstance):
            if not (verdict := check_replay(workflow, runner.core.catalog.history(*address))):
                yield address, verdict


def broken_by_component(runner: Runner, class_name: str, component: Component) -> Iterator[str]:
    """A component cannot be asked to only replay, so it runs a copy of each instance.

    Its steps can do no harm there: that runner has no other class, and lets no request out.
    """
    classes, env = {class_name: component}, {class_name: runner.core._env.get(class_name, {})}
    for address in _unfinished(runner, class_name):
        with tempfile.TemporaryDirectory() as folder:
            db, now = Path(folder, "trial.db"), runner.now()
            _copy_actor(runner, address, folder_beside(db))
            with _unlogged(), Runner(classes, db=db, clock="manual", now=now, env=env) as trial:
                problem = _problem_of_a_run(trial, address)
        if problem:
            yield f"{escape_for_log(str(address))}: {escape_for_log(problem)}"


def _problem_of_a_run(trial: Runner, address: Address) -> str | None:
    client = trial.client(address.class_name)
    try:
        if not client.status(address.id).is_finished:
            client.send_event(address.id, "wkflow-trial")  # Any event makes it run (R3).
        error = client.status(address.id).error or ""
    except WorkflowError as failure:
        return str(failure)
    return error if error.startswith(_ORDER_CHANGED) else None


def _copy_actor(runner: Runner, address: Address, folder: Path) -> None:
    def copy() -> None:
        assert runner.core.components._residence is not None
        with runner.core.components._residence.visit(address) as actor:
            actor.storage.copy_to(actor_file(folder, address))

    folder.mkdir()
    runner.core.host.in_turn(address, copy, monotonic() + CALL_TIMEOUT_S)


@contextlib.contextmanager
def _unlogged() -> Iterator[None]:
    """What a copy logs would pass for news of the instance itself."""
    thread = threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    log.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        log.removeFilter(is_from_elsewhere)


def _unfinished(runner: Runner, class_name: str) -> Iterator[Address]:
    """Straight from the catalog: on the manual clock, the runner would first run what is due."""
    after: str | None = ""
    while after is not None:
        page = runner.core.catalog.instances(class_name, after=after, limit=1000)
        for instance in page.instances:
            if instance.state in ("running", "waiting") or instance.undoing:
                yield Address(class_name, instance.id)
        after = page.next
