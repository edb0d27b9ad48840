"""Ours. A setting is ``memory`` (in process, manual clock), ``http`` or ``production``.

The last two are ``serve`` on a file with full sync, without and with ``--production``.
After a comma, ``javascript`` or ``built`` makes the order a component of that kind.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.serving import order_component, served
from benchmarks.systems import load
from benchmarks.workflows import WORKFLOWS
from wkflow_runner import Component, Runner
from wkflow_runner._build import build_workflow

_COMPONENTS: dict[str, Callable[[], Path]] = {
    "javascript": order_component,
    "built": lambda: build_workflow("benchmarks.workflows", "built"),
}


@contextmanager
def open_system(setting: str, folder: Path) -> Iterator[load.System]:
    place, _, kind = setting.partition(",")
    component = _COMPONENTS[kind]() if kind else None
    replaced = {"order": Component(component)} if component else {}
    with ExitStack() as stack:
        host = (
            stack.enter_context(Runner({**WORKFLOWS, **replaced}, clock="manual"))
            if place == "memory"
            else stack.enter_context(
                served(folder / "runner.db", component, production=place == "production")
            )
        )
        orders = stack.enter_context(host.client("order"))
        chains = stack.enter_context(host.client("steps"))
        parents = stack.enter_context(host.client("parent"))

        def order(id: str, item: str, approver: str) -> str:
            orders.start(id, item)
            orders.send_event(id, "approved", approver)
            return orders.result(id).decode()

        def steps(id: str, count: int) -> str:
            chains.start(id, str(count))
            return chains.result(id).decode()

        def children(id: str, count: int) -> int:
            parents.start(id, str(count))
            return int(parents.result(id))

        # Only the order is a component, so the other measures would be those of Python classes.
        yield load.System(order) if component else load.System(order, steps, children=children)


if __name__ == "__main__":
    load.main(open_system)
