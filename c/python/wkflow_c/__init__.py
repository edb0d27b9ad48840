"""wkflow's C client for Python. Its statuses and errors are those of `wkflow`."""

from wkflow import STATES, Status, WaitTimeout, WorkflowError, WorkflowFailed
from wkflow_c._client import Client

__all__ = ["STATES", "Client", "Status", "WaitTimeout", "WorkflowError", "WorkflowFailed"]
