"""Stopwatches. The peers' Python imports this too, so it needs only the standard library."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians_in_turn(works: Mapping[str, Callable[[], object]], times: int) -> dict[str, float]:
    """The median seconds of each work. They alternate call by call, after a tenth as warm-up."""
    taken: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(times // 10 + times):
        for name, work in works.items():
            taken[name].append(seconds_of(work))
    return {name: statistics.median(seconds[-times:]) for name, seconds in taken.items()}


def expect(found: object, wanted: object) -> None:
    """Work that went wrong must not count as fast."""
    if found != wanted:
        raise RuntimeError(f"expected {wanted!r:.200}, but got {found!r:.200}")
