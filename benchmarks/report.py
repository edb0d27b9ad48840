"""The results as Markdown."""

from __future__ import annotations

import os
import platform
import sqlite3
from collections.abc import Iterable

from benchmarks.figures import Check, Figures, Series


def machine() -> str:
    return (
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, load average "
        f"{os.getloadavg()[0]:.2f}; Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}"
    )


def checks(judged: Iterable[Check]) -> str:
    lines = [
        (c.what, f"{c.bound} {c.target:.3g}", *_cells(c.found), "met" if c.is_met else "**missed**")
        for c in judged
    ]
    return _table(("Check", "Target", "Median", "Range", "Result"), lines)


def figures(found: Figures, measures: Iterable[str]) -> str:
    return "\n\n".join(
        _table(
            (measure, "Median", "Range"),
            [(subject, *_cells(series)) for subject, series in found[measure].items()],
        )
        for measure in dict.fromkeys(measures)
    )


def _cells(series: Series) -> tuple[str, str]:
    low, high = min(series.values), max(series.values)
    return _number(series.median), f"{_number(low)} to {_number(high)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(head: tuple[str, ...], lines: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *lines))
