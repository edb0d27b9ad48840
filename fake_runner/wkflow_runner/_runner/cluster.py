"""The records of a cluster, as its gateway gives them to the admin token."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from wkflow import Request, Transport
from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._errors import NoAnswer, UnknownInstance
from wkflow_runner._history.catalog import Catalog, Counts, Query
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Instance, instance_of
from wkflow_runner._records import rows, trouble
from wkflow_runner._records.packing import unpack
from wkflow_runner._runner.admin_client import AdminClient

T = TypeVar("T")

_TIMEOUT_S = 60


class Cluster:
    """A `Listing` of what is held or has failed. Any other instance is found only by its id."""

    def __init__(self, url: str, transport: Transport, classes: Sequence[str]) -> None:
        self.url = url
        self.transport = transport
        self.classes = sorted(classes)
        self.admin = AdminClient(self.call)
        self.catalog = Catalog(self)
        self.without_index: set[str] = set()
        """The classes that were found not to be built by wkflow, and so cannot be listed."""

    def call(self, address: Address, message: Message) -> Response:
        method, path, body, _ = message
        request = Request(str(address), method, path, body, time.monotonic() + _TIMEOUT_S)
        answer = self.transport.call(request)
        return Response(answer.status, answer.body)

    def instances(self, query: Query) -> list[Instance]:
        if query.state not in (None, *trouble.STATES):
            raise ValueError("a cluster lists only the instances that are held or have failed")
        found: list[Instance] = []
        for name in [query.class_name] if query.class_name else self.classes:
            if name >= query.after.class_name and len(found) < query.limit:
                lists = _from_each(name, lambda index: self._first(index, query))
                found += (instance for listed in lists for instance in listed)
        if query.class_name in self.without_index:
            raise NoAnswer(f"{query.class_name} cannot be listed: it was not built by wkflow")
        return found

    def instance(self, address: Address) -> Instance | None:
        try:
            return instance_of(self.admin.row(address), None)
        except UnknownInstance:
            return None

    def counts(self) -> Counts:
        counts: Counts = {}
        for name in self.classes:
            each = _from_each(name, lambda index: dict(self._ask(index, trouble.COUNTS)))
            counts[name] = dict(sum(map(Counter[str], each), Counter[str]()))
        return counts

    def history(self, address: Address) -> History | None:
        return self.admin.history(address)

    def _first(self, index: Address, query: Query) -> list[Instance]:
        def listed(after: str) -> Iterator[Instance]:
            while True:
                page = self._ask(
                    index, trouble.LIST, after=after, state=query.state, search=query.search
                )
                for [summary] in page:
                    instance = instance_of(rows.row_of(unpack(summary)), None)
                    after = instance.id
                    yield instance
                if len(page) < trouble.PAGE_SIZE:
                    return

        after = query.after.id if query.after.class_name == index.class_name else ""
        return list(islice(listed(after), query.limit))

    def _ask(self, index: Address, route: tuple[str, str], **query: object) -> list[Any]:
        method, path = route
        try:
            response = self.admin.ask(index, method, path.removeprefix(wire.ADMIN_PREFIX), **query)
        except UnknownInstance:  # Such a class takes the index for one of its instances.
            self.without_index.add(index.class_name)
            return []
        self.without_index.discard(index.class_name)
        return list(unpack(response.body))


def _from_each(class_name: str, ask: Callable[[Address], T]) -> list[T]:
    with ThreadPoolExecutor(len(trouble.IDS)) as pool:
        return list(pool.map(ask, (Address(class_name, id) for id in trouble.IDS)))
