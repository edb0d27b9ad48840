"""The checkout actor. componentize-py finds the exports of its world in the class `WitWorld`."""

from componentize_py_types import Err

from wasmkeep import workflow

orders = workflow.Client("orders")


class WitWorld:
    def place(self, id: str, input: str) -> str:
        try:
            return orders.start(id, input).state
        except workflow.WorkflowError as error:
            raise Err(str(error)) from error

    def approve(self, id: str) -> str:
        try:
            orders.send_event(id, "approved")
            # This actor handles nothing else while it waits, so the wait is short.
            return orders.wait(id, timeout=2).state
        except workflow.WaitTimeout as timeout:
            return timeout.last_status.state
        except workflow.WorkflowError as error:
            raise Err(str(error)) from error
