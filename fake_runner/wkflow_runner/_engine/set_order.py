"""Noticing that a loop over a set goes in another order than when its steps were recorded.

The order of a set of strings depends on the process's hash seed, and the steps of a loop often
share one name, so the record would seem to fit. Each step therefore records digests of the values
that it was given. A value that has merely changed since then is an edit of the code, and is let be.
These are the signs of another order:

1. A value has moved from one step of the loop to another.
2. A loop's variable has another value, and one collection holds both the old and the new.
3. A list of which a step took a part is shuffled, and a later step takes a part too.
4. An undo is about to run after such a shuffle, or with a loop's variable that has changed and is
   not an object with a state of its own, such as a bank's client.
"""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from wkflow_runner._engine.digests import (
    all_digests,
    could_be_a_member,
    digest,
    parts_of,
    some_digests,
)
from wkflow_runner._engine.records import Position
from wkflow_runner._engine.variables import (
    FunctionVariables,
    Variables,
    loop_variables,
    names_a_set,
    workflows_values,
)

_SEED = f"{hash('wkflow') & 0xFFFFFF:06x}"
_NO_SEED = "-"
"""A set of objects that are hashed by their address can change its order under any seed."""
_LISTS = (list, tuple, deque)
_MOST_FIELDS = 32
_SAMPLES_OF_A_LIST = 8


class Given:
    """What tells a step from the others of its loop."""

    def __init__(self, function: object, of_loops: Variables | None) -> None:
        """With no ``of_loops``, the step's loops are those around this call."""
        own = FunctionVariables(function)
        if of_loops is None:
            of_loops = loop_variables(own) or None
        self.of_loops = {} if of_loops is None else own.arguments | of_loops
        # Any other container may be state that the steps change.
        self._others = {name: value for name, value in own.all.items() if could_be_a_member(value)}
        self.lists = _lists_in(own.cut_up)
        """Those that it may take a part of, itself or by handing one on with an index."""
        indexes = [abs(one) for one in self.of_loops.values() if type(one) is int and own.has(one)]
        if indexes and not own.sorts:
            self.lists += [one for one in _lists_in(own.all.values()) if min(indexes) < len(one)]

    def digests(self) -> set[str]:
        found: set[str] = set()
        for name, value in (self._others | self.of_loops).items():
            found.update(some_digests(name, value))
        for items in self.lists:
            for place, at in _sampled_places(items).items():
                found.add(digest(place, some_digests("", items[at])))
        return found

    def as_recorded(self) -> str:
        """The process's seed, and then the digests, with spaces between them."""
        has_objects = any(map(_is_hashed_by_address, self.of_loops.values())) and names_a_set()
        return " ".join([_NO_SEED if has_objects else _SEED, *sorted(self.digests())])


def may_differ(positions: Sequence[Position]) -> bool:
    """Whether a set may have another order now than it had for some of these."""
    return any(not p.captured.startswith(_SEED) for p in positions if p.captured)


class OrderCheck:
    """Of one pass over a record."""

    def __init__(self) -> None:
        self.has_failed = False
        self._gone: defaultdict[str, set[str]] = defaultdict(set)
        self._new: defaultdict[str, set[str]] = defaultdict(set)
        """For each loop: the digests that any of its steps has lost, and has gained."""
        self._has_shuffled_list = False
        self._searched: set[str] = set()

    def check(
        self, name: str, given: Given, positions: Sequence[Position], index: int, undo: object
    ) -> None:
        """``undo`` is the step's, if it is about to run."""
        recorded = positions[index].captured if index < len(positions) else None
        was, now = set((recorded or "").split()[1:]), given.digests()
        gone, new = was - now, now - was
        loop = re.sub(r"\d+", "", name)  # "pay 1" and "pay 2" are steps of one loop.
        self._gone[loop] |= gone
        self._new[loop] |= new
        if new & self._gone[loop] or gone & self._new[loop]:
            self.has_failed = True
        if self._has_shuffled_list and given.lists:
            self.has_failed = True
        if not (gone and new):
            return

        changed = {n: v for n, v in given.of_loops.items() if new.intersection(some_digests(n, v))}
        members = (one for one in changed.values() if could_be_a_member(one) or type(one) is list)
        if any(map(FunctionVariables(undo).has, members)):
            self.has_failed = True
        # Searching is slow, and after an edit every step of the loop may differ.
        if (changed or given.lists) and loop not in self._searched:
            self._searched.add(loop)
            results = [position.result for position in positions[:index]]
            self.has_failed |= any(_one_holds_both(n, gone, new, results) for n in changed)
            if any(_is_shuffled(items, gone) for items in given.lists):
                self._has_shuffled_list = True
                self.has_failed |= undo is not None


def _one_holds_both(variable: str, old: set[str], new: set[str], results: Iterable[object]) -> bool:
    collections = chain(workflows_values(), results)
    digests = (all_digests(variable, collection) for collection in collections)
    return any(members & old and members & new for members in digests)


def _is_shuffled(items: Sequence[object], gone: set[str]) -> bool:
    """Whether an item that has left a sampled place is still in the list."""
    places, contents = _sampled_places(items), (some_digests("", item) for item in items)
    return any(digest(place, one) in gone for one in contents for place in places)


def _lists_in(values: Iterable[object]) -> list[Sequence[object]]:
    """Among these, and among their fields."""
    found: list[object] = []
    for value in values:
        with contextlib.suppress(Exception):  # An attribute is the user's code.
            is_list = isinstance(value, _LISTS)
            found += [value] if is_list else islice(parts_of(value), _MOST_FIELDS)
    return [one for one in found if isinstance(one, _LISTS)]


def _sampled_places(items: Sequence[object]) -> dict[str, int]:
    stride = max(len(items) // _SAMPLES_OF_A_LIST, 1)
    return {f"{at} of {len(items)}": at for at in range(0, len(items), stride)}


def _is_hashed_by_address(value: object) -> bool:
    return type(value).__hash__ is object.__hash__ and value is not None and not callable(value)
