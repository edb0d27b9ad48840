"""An application whose bindings are named `shop`, not `wit_world`."""

import sys

import shop
from shop.imports import actors

from wasmkeep import workflow

orders = workflow.Client("orders", transport=workflow.HostTransport(actors))


class Shop(shop.Shop):
    def state(self, id):
        try:
            return orders.status(id).state
        except workflow.WorkflowError as error:
            return f"{error} (undelivered: {error.undelivered})"

    def async_state(self, id):
        client = workflow.AsyncClient("orders", transport=workflow.HostTransport(actors))
        try:
            client.status(id).send(None)  # The host's call blocks, so this needs no event loop.
        except StopIteration as end:
            return end.value.state

    def make_client(self, kind, url):
        try:
            return repr(getattr(workflow, kind)("orders", url=url))
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    def modules(self):
        return list(sys.modules)
