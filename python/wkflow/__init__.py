"""The client for WasmKeep's durable workflows: start, query, signal and cancel instances.

PYTEST_DONT_REWRITE: pytest would otherwise warn if this package was imported before it started.
"""

from wkflow._client import AsyncClient, Client
from wkflow._core.call import Answer, AsyncTransport, CallError, Request, Transport
from wkflow._core.errors import WaitTimeout, WorkflowError, WorkflowFailed
from wkflow._core.wire import STATES, Status
from wkflow._transports.host import HostTransport

__all__ = [
    "STATES",
    "Answer",
    "AsyncClient",
    "AsyncTransport",
    "CallError",
    "Client",
    "HostTransport",
    "Request",
    "Status",
    "Transport",
    "WaitTimeout",
    "WorkflowError",
    "WorkflowFailed",
]

# Tracebacks and pickles name these by their public home, so the private modules are free to move.
for _class in (CallError, Status, WaitTimeout, WorkflowError, WorkflowFailed):
    _class.__module__ = __name__
del _class
