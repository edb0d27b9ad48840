"""Pins the public Python API. Every line of python_api.txt is a promise: add, but never change."""

import importlib
import inspect
from pathlib import Path

OURS = ("wkflow", "wkflow_runner")
MODULES = ("wkflow", "wkflow.http", "wkflow_runner", "wkflow_runner.orders")
PROTOCOLS = ("__enter__", "__aenter__", "__call__")
CONSTRUCTED_BY_USERS = {
    *("Answer", "AsyncClient", "AsyncHTTPTransport", "CallError", "Client", "HTTPTransport"),
    *("HostTransport", "Request", "Status", "WaitTimeout", "WorkflowError", "WorkflowFailed"),
    *("Archive", "Component", "Config", "Ledger", "Orders", "Runner", "Workflow"),
}


def signature(function):
    """Names, kinds and defaults, in a form that every supported Python prints alike."""
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature([parameter for parameter in bare if parameter.name != "self"]))


def lines_of(name, value):
    if inspect.isfunction(value):
        yield f"{name}{signature(value)}{' async' if inspect.iscoroutinefunction(value) else ''}"
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.split(".")[0] in OURS]
        bases = [base.__name__ for base in value.__mro__ if base.__module__ == "builtins"]
        yield f"{name}: {bases[0]}"
        if value.__name__ in CONSTRUCTED_BY_USERS:
            yield f"{name}{signature(value)}"
        members = {key for base in ours for key in (*vars(base), *inspect.get_annotations(base))}
        for member in sorted(members):
            if member in PROTOCOLS or not member.startswith("_"):
                found = getattr(value, member, None)
                function = getattr(found, "__func__", found)
                yield from lines_of(f"{name}.{member}", inspect.isfunction(function) and function)
    else:
        yield name


def public_api():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from lines_of(f"{module.__name__}.{name}", getattr(module, name))
    yield from lines_of("wkflow_runner.Server", importlib.import_module("wkflow_runner").Server)


def test_the_public_api_is_as_pinned():
    pinned = Path(__file__).with_name("python_api.txt").read_text().splitlines()
    assert list(public_api()) == pinned
