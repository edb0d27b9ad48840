"""A case and its steps, as they are once read and checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from wkflow_conformance._cases.notation import Between
from wkflow_conformance._cases.replies import Fault

DEFAULT_CLIENT: Mapping[str, Any] = {"class": "orders", "url": "{url}"}
HARMS = {
    "duplicate": "a duplicated event",
    "unknown": 'a wrong "unknown"',
    "data": "wrong data",
    "hang": "a hang",
    "leak": "a leaked token",
}
"""What makes a case core, by the value of its key ``core``."""
RUNNERS = ("fake", "component", "workers")
"""What runs a case's workflows: the fake runner's own Python, or a build of them on its host."""


@attrs.frozen
class Action:
    """A step that the suite takes itself, such as moving the clock."""

    do: str
    arguments: Mapping[str, Any]


@attrs.frozen
class Operation:
    """A step that the client takes, the faults that it meets, and all that must hold after it."""

    do: str
    arguments: Mapping[str, Any]
    """In the notation of cases, like every other string here."""
    faults: tuple[Fault, ...]
    down_ms: int
    expect: tuple[Any, ...]
    """One ``expect``, as written, for each reply of the driver."""
    repeat_while: Any
    shows: tuple[str, ...]
    never_shows: tuple[str, ...]
    requests: Between
    request: Mapping[str, Any]
    pauses_ms: tuple[int, ...]
    connections: Between | None
    took_ms: Between | None
    not_before_ms: int
    stored: Mapping[str, Any]


@attrs.frozen
class Case:
    name: str
    rules: tuple[str, ...]
    harm: str | None
    """For a core case, what the users of a client that fails it may get."""
    needs: frozenset[str]
    """The features that a driver must declare."""
    largest_bytes: int
    """The size of the largest body, id or event name that crosses the transport."""
    portable: bool
    """Whether it needs only the ``orders`` example and real time, and so suits any server."""
    id: str
    client: Mapping[str, Any]
    env: Mapping[str, str]
    runner: Mapping[str, Any]
    workflow: tuple[Mapping[str, Any], ...]
    steps: tuple[Action | Operation, ...]
    runs_on: str = "fake"
    """One of `RUNNERS`."""

    @property
    def group(self) -> str:
        """Its row in the matrix: the group of the first rule that it cites."""
        return self.rules[0][0]

    @property
    def judges_a_client(self) -> bool:
        """False where the suite makes a request itself, which only says something of a server."""
        return all(step.do != "http" for step in self.steps)

    @property
    def is_large(self) -> bool:
        return self.largest_bytes >= 2**20

    @property
    def is_quick(self) -> bool:
        """Whether it neither waits, nor moves much, nor needs a driver of its own."""
        return not (self.least_ms or self.is_large or self.env)

    @property
    def least_ms(self) -> int:
        """Roughly how long it must take, so that slow cases can be started first."""
        waits = [self.client.get("timeout_ms", 0)]
        for step in self.steps:
            if isinstance(step, Operation):
                waits += [step.took_ms.low if step.took_ms else 0, *step.pauses_ms]
                waits += [
                    step.down_ms,
                    step.not_before_ms,
                    step.arguments.get("timeout_ms", 0),
                ]
            elif step.do == "pause":
                waits.append(step.arguments["ms"])
        # A long deadline is one that the case does not mean to reach.
        return max((ms for ms in waits if ms < 10_000), default=0)


def on_other_runners(cases: Iterable[Case]) -> list[Case]:
    """Twins of each case that is about the runner: on a built component, and on a keeper."""
    cases = list(cases)
    return [
        attrs.evolve(case, name=f"{case.name}@{runner}", runs_on=runner)
        for runner in RUNNERS[1:]
        for case in cases
        if case.group in "RK" or (case.group == "X" and (case.workflow or "X3" in case.rules))
    ]
