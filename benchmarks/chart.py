"""Draw the chart of docs/performance.md from the Markdown that a run printed.

python -m benchmarks > build/results.md
python -m benchmarks.chart build/results.md > docs/images/orders.svg
"""

from __future__ import annotations

import argparse
from html import escape
from itertools import takewhile
from pathlib import Path

from benchmarks.systems.load import CONCURRENT_RATE, SERIAL_RATE

_NAMES_WIDTH, _PANEL_WIDTH, _LONGEST_BAR, _ROW_HEIGHT = 340, 260, 200, 26
_OURS, _PEERS = "#1f6feb", "#9aa4af"


def medians(results: str, measure: str) -> dict[str, float]:
    """Each subject's median, from the table of that measure."""
    _, found, rest = results.partition(f"| {measure} | Median | Range |\n")
    if not found:
        raise ValueError(f'the results have no table "{measure}"')
    rows = (line.strip("| ").split(" | ") for line in takewhile(bool, rest.splitlines()[1:]))
    return {subject: float(median.replace(",", "")) for subject, median, _ in rows}


def draw(results: str) -> str:
    """An SVG of orders a second: a row for each system, a panel for each load, and one scale."""
    panels = {measure: medians(results, measure) for measure in (SERIAL_RATE, CONCURRENT_RATE)}
    serial = panels[SERIAL_RATE]
    systems = sorted(serial, key=lambda name: (not name.startswith("wkflow"), -serial[name]))
    most = max(rate for rates in panels.values() for rate in rates.values())
    lefts = {measure: _NAMES_WIDTH + n * _PANEL_WIDTH for n, measure in enumerate(panels)}

    marks = [_text(left, 0, measure, 'font-weight="bold"') for measure, left in lefts.items()]
    for row, system in enumerate(systems, 1):
        marks.append(_text(_NAMES_WIDTH - 12, row, system, 'text-anchor="end"'))
        colour = _OURS if system.startswith("wkflow") else _PEERS
        for measure, left in lefts.items():
            rate = panels[measure][system]
            length = rate / most * _LONGEST_BAR
            place = f'x="{left}" y="{row * _ROW_HEIGHT + 11}" width="{length:.1f}" height="16"'
            marks.append(f'<rect {place} fill="{colour}"/>')
            marks.append(_text(left + length + 6, row, f"{rate:,.0f}"))

    width, height = _NAMES_WIDTH + 2 * _PANEL_WIDTH, (len(systems) + 1) * _ROW_HEIGHT + 14
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',  # It stays legible on a dark page.
            *marks,
            "</svg>",
        ]
    )


def _text(x: float, row: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{row * _ROW_HEIGHT + 24}" {style}>{escape(words)}</text>'


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path, help="the output of `python -m benchmarks`")
    print(draw(parser.parse_args().results.read_text("utf-8")))
