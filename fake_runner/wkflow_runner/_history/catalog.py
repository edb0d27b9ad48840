"""Looking instances up for people: lists, counts and whole histories."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from wkflow._core import arguments
from wkflow._core.address import Address
from wkflow._core.wire import STATES
from wkflow_runner._errors import UnknownInstance
from wkflow_runner._history.history import History
from wkflow_runner._history.names import check_class
from wkflow_runner._history.records import Instance, Page
from wkflow_runner._log import escape_for_log

FILTERS = (*STATES, "held")
"""What a list can be limited to. A held instance also counts under its own state."""
_MAX_PAGE = 10_000

Counts = dict[str, dict[str, int]]


class Query(NamedTuple):
    class_name: str | None
    state: str | None
    search: str
    """Part of the id."""
    after: Address
    limit: int


class Listing(Protocol):
    """The instances of some classes. It is read from any thread, in no instance's turn."""

    def instances(self, query: Query) -> list[Instance]:
        """The first that fit, in the order of their addresses."""

    def instance(self, address: Address) -> Instance | None: ...

    def counts(self) -> Counts: ...

    def history(self, address: Address) -> History | None: ...


class Catalog:
    def __init__(self, *listings: Listing) -> None:
        self._listings = list(listings)

    def instances(
        self,
        class_name: str | None = None,
        state: str | None = None,
        *,
        after: str | None = None,
        limit: int = 100,
        search: str = "",
    ) -> Page:
        """List instances by class and id. Pass a page's ``next`` as ``after`` to go on."""
        if state is not None and state not in FILTERS:
            raise ValueError(f"state must be one of {', '.join(FILTERS)}, not {state!r}")
        if not 1 <= arguments.count("limit", limit) <= _MAX_PAGE:
            raise ValueError(f"limit must be 1 to {_MAX_PAGE}, not {limit}")
        start = Address.split(arguments.utf8("after", after or "").decode())
        if after and not ("/" in after and class_name in (None, start.class_name)):
            wanted = escape_for_log(class_name or "CLASS")
            raise ValueError(f'after must be {wanted}/ID, not "{escape_for_log(after)}"')
        if class_name is not None:
            check_class(class_name)
            start = Address(class_name, start.id)
        query = Query(
            class_name, state, arguments.utf8("search", search).decode(), start, limit + 1
        )
        found = [instance for listing in self._listings for instance in listing.instances(query)]
        found.sort(key=lambda instance: (instance.class_name, instance.id))
        return Page(tuple(found[:limit]), found[limit - 1].address if len(found) > limit else None)

    def counts(self) -> Counts:
        """How many instances each class has in each state that occurs."""
        return {name: n for listing in self._listings for name, n in listing.counts().items()}

    def history(self, class_name: str, id: str) -> History:
        """All that is recorded about an instance. Raises `UnknownInstance`."""
        arguments.utf8("class_name", class_name)
        arguments.utf8("id", id)
        address = Address(class_name, id)
        for listing in reversed(self._listings):
            if history := listing.history(address):
                return history
        raise unknown_instance(address)

    def histories(self, class_name: str | None = None) -> Iterator[History]:
        """Every history, or every one of a class, read one at a time."""
        for instance in self._each(class_name):
            try:
                yield self.history(instance.class_name, instance.id)
            except UnknownInstance:
                continue  # Its retention ended after it was listed.

    def _each(self, class_name: str | None = None, state: str | None = None) -> Iterator[Instance]:
        after: str | None = ""
        while after is not None:
            page = self.instances(class_name, state, after=after, limit=1_000)
            yield from page.instances
            after = page.next

    def _instance(self, address: Address) -> Instance | None:
        found = (listing.instance(address) for listing in reversed(self._listings))
        return next(filter(None, found), None)


def count_states(groups: Iterable[tuple[str, str, int, int | None]]) -> Counts:
    """Each group is a class, a state, its number of instances, and how many of those are held."""
    counts: Counts = {}
    for class_name, state, count, held in groups:
        of_class = counts.setdefault(class_name, {})
        of_class[state] = count
        if held:
            of_class["held"] = of_class.get("held", 0) + held
    return counts


def unknown_instance(address: Address) -> UnknownInstance:
    return UnknownInstance(f"no such workflow instance: {escape_for_log(str(address))}")
