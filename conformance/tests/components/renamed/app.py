"""An application whose bindings are named `shop`, not `wit_world`."""

import sys

import shop
from shop.imports import actors

import wkflow

orders = wkflow.Client("orders", transport=wkflow.HostTransport(actors))


class Shop(shop.Shop):
    def state(self, id):
        try:
            return orders.status(id).state
        except wkflow.WorkflowError as error:
            return f"{error} (undelivered: {error.undelivered})"

    def async_state(self, id):
        client = wkflow.AsyncClient("orders", transport=wkflow.HostTransport(actors))
        try:
            client.status(id).send(None)  # The host's call blocks, so this needs no event loop.
        except StopIteration as end:
            return end.value.state

    def make_client(self, kind, url):
        try:
            return repr(getattr(wkflow, kind)("orders", url=url))
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    def modules(self):
        return list(sys.modules)
