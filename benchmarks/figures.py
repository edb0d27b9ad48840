"""What is measured, and how it is held against a target."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from benchmarks.stage import Stage


class Sample(NamedTuple):
    measure: str
    """What was measured, with its unit."""
    subject: str
    value: float


Trial: TypeAlias = Callable[[Stage], Iterable[Sample]]
"""Runs once in each round, and leaves no process behind to disturb the next."""


@dataclass(frozen=True)
class Series:
    """One value for each round."""

    values: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __truediv__(self, other: Series) -> Series:
        """Round by round, so that each ratio is of two values taken close together."""
        return Series(tuple(a / b for a, b in zip(self.values, other.values, strict=True)))


class Figures:
    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, samples: Iterable[Sample]) -> None:
        for measure, subject, value in samples:
            self._values[measure][subject].append(value)

    def __getitem__(self, measure: str) -> dict[str, Series]:
        return {name: Series(tuple(values)) for name, values in self._values[measure].items()}


@dataclass(frozen=True)
class Check:
    what: str
    found: Series
    bound: Literal["at least", "at most"]
    target: float

    @property
    def is_met(self) -> bool:
        median = self.found.median
        return median >= self.target if self.bound == "at least" else median <= self.target


@dataclass(frozen=True)
class Row:
    title: str
    trials: tuple[Trial, ...]
    measures: tuple[str, ...]
    checks: Callable[[Figures], Iterable[Check]]
