"""The flags of ``serve`` that are about components. They are spelt as WasmKeep's own."""

from __future__ import annotations

import argparse

from wkflow_runner._cli.arguments import class_and_value, count, read_env_file
from wkflow_runner._cli.exits import CommandError
from wkflow_runner._history.names import check_class
from wkflow_runner._wasm.component import Component
from wkflow_runner._wasm.components import prepare

_ACCESS = ("internal", "open")


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("components").add_argument
    add(
        "--access",
        type=class_and_value,
        action="append",
        default=[],
        metavar="CLASS=internal",
        help="close a class to requests at /actor/",
    )
    add("--cpu-budget-ms", type=count, default=50, metavar="N", help="of one event (%(default)s)")
    add(
        "--allow-outbound",
        action="append",
        default=[],
        metavar="HOST[:PORT]|RANGE",
        help="let components send HTTP requests there; a range is as in 10.0.0.0/8",
    )
    add("--front", metavar="FILE", help="a component that gets /call/ and every unknown path")
    add("--front-env", metavar="FILE", help="its environment, as lines of NAME=value")
    add("--front-cpu-budget-ms", type=count, default=50, metavar="N", help="(%(default)s)")


def is_component(operand: str) -> bool:
    return operand.lower().endswith(".wasm")


def load_components(args: argparse.Namespace) -> dict[str, Component]:
    """Those among the operands, compiled."""
    access, components = dict(args.access), {}
    for operand in filter(is_component, args.operands):
        class_name, equals, path = operand.partition("=")
        try:
            if not equals:
                raise ValueError("expected CLASS=FILE.wasm, or --front before a front")
            check_class(class_name)
            if class_name in components:
                raise ValueError("that class is given twice")
        except ValueError as problem:
            raise CommandError(f"{operand}: {problem}") from None
        internal = access.get(class_name) == "internal"
        components[class_name] = Component(
            path, cpu_budget_ms=args.cpu_budget_ms, internal=internal
        )
    for class_name, level in access.items():
        if level not in _ACCESS:
            raise CommandError(f"--access {class_name}={level}: expected {' or '.join(_ACCESS)}")
        if class_name not in components:
            raise CommandError(f"--access {class_name}={level}: no component has that class")
    for component in components.values():
        prepare(component)
    return components


def load_front(args: argparse.Namespace) -> Component | None:
    if args.front is None:
        if args.front_env is not None:
            raise CommandError("--front-env needs --front")
        return None
    env = read_env_file(args.front_env) if args.front_env is not None else {}
    front = Component(args.front, env=env, cpu_budget_ms=args.front_cpu_budget_ms)
    prepare(front, is_front=True)
    return front
