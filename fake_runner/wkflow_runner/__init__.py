"""A fake runner that really runs WasmKeep's durable workflows, and a kit for testing them.

PYTEST_DONT_REWRITE: it has no asserts, and pytest would warn if it was imported first.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wkflow_runner._exports import *  # noqa: F403
    from wkflow_runner._http import Server as Server
else:
    # Every run of pytest imports this package for its plugin, so nothing loads until it is used.
    # `Server` needs the "runner" extra, and is therefore not in `__all__`.

    def __getattr__(name):
        if name == "Server":
            return import_module("wkflow_runner._http").Server
        if name == "__all__" or not name.startswith("_"):
            exports = import_module("wkflow_runner._exports")
            globals().update({n: getattr(exports, n) for n in ("__all__", *exports.__all__)})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return __getattr__("__all__")
