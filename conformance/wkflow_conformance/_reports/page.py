"""The matrix as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape

from wkflow._core.text import printable
from wkflow_conformance._cases.model import Case
from wkflow_conformance._reports import layout
from wkflow_conformance._results import Column, Matrix, Verdict

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
body { max-width: 78rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; } h2 { font-size: 1.15rem; margin-top: 2rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .6rem; text-align: left; border-bottom: 1px solid #8884; }
td, thead th { white-space: nowrap; } tbody th { font-weight: normal; } tfoot { font-weight: 600; }
small { color: #888; }
.mark { padding: .1rem .4rem; border-radius: .3rem; border: 1px solid transparent; }
.passed { background: #d6f2dd; color: #0b5a24; }
.failed { background: #c62828; color: #fff; }
.crashed { background: #6a1b9a; color: #fff; }
.known_to_fail { background: #ffe9a8; color: #664d00; }
.unsupported { background: #e6e6e6; color: #555; }
.not_run { border: 1px dashed #1e88e5; color: #1e88e5; }
.conclusion { padding: .6rem 1rem; border-radius: .4rem; font-weight: 600; }
details { margin: .5rem 0; } summary { cursor: pointer; font-weight: 600; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .3rem 1rem; }
dt { color: #888; text-align: right; } dd { margin: 0; }
pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; font: 13px/22px monospace; }
"""
_MOST_OPEN_FAILURES = 5


def to_html(matrix: Matrix) -> str:
    return "\n".join(_page(matrix)) + "\n"


def _page(matrix: Matrix) -> Iterator[str]:
    title = escape(matrix.title)
    yield '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f'<link rel="icon" href="data:,">\n<title>{title}</title>\n<style>{_STYLE}</style>'
    yield f"<h1>{title}</h1>"
    style = "failed" if matrix.problems else "passed"
    yield f'<p class="conclusion {style}">{escape(layout.conclusion(matrix))}</p>'

    groups = [_counts(matrix, label, cases) for label, cases in layout.rows(matrix)]
    totals = "".join(_counts(matrix, label, cases) for label, cases in layout.totals(matrix))
    yield _table(matrix, "Rules", groups, totals)
    yield f"<p>{' '.join(_mark(v, f'{mark} {v.value}') for v, mark in layout.MARKS.items())}</p>"
    yield f"<ul>{''.join(f'<li>{escape(line)}</li>' for _, line in layout.excuses(matrix))}</ul>"

    for number, (heading, details) in enumerate(layout.failures(matrix)):
        if number == 0:
            yield "<h2>Failures</h2>"
        yield f"<details{' open' * (number < _MOST_OPEN_FAILURES)}>"
        yield f"<summary>{escape(heading)}</summary><dl>"
        yield from (
            f"<dt>{label}</dt><dd><pre>{escape(text)}</pre></dd>" for label, text in details
        )
        yield "</dl></details>"

    yield "<h2>Every case</h2>"
    for label, cases in layout.rows(matrix):
        yield f"<details><summary>{label} <small>{len(cases)} cases</small></summary>"
        yield _table(matrix, "Case", [_verdicts(matrix, case) for case in cases])
        yield "</details>"
    yield "</html>"


def _table(matrix: Matrix, corner: str, rows: list[str], footer: str = "") -> str:
    names = [corner, *(column.name for column in matrix.columns)]
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in names)
    body = "\n".join(rows)
    parts = f"<thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody>\n<tfoot>{footer}</tfoot>"
    return f'<div class="scroll"><table>{parts}</table></div>'


def _counts(matrix: Matrix, label: str, cases: Iterable[Case]) -> str:
    cells = [layout.cell(column.count(cases)) for column in matrix.columns]
    return _row(label, [" ".join(_mark(*part) for part in cell) for cell in cells])


def _verdicts(matrix: Matrix, case: Case) -> str:
    def verdict(column: Column) -> str:
        result = column.results[case.name]
        return _mark(result.verdict, layout.MARKS[result.verdict], printable(result.summary))

    notes = " ".join([*case.rules, "core"] if case.harm else case.rules)
    return _row(f"{case.name} <small>{notes}</small>", map(verdict, matrix.columns))


def _row(heading: str, cells: Iterable[str]) -> str:
    return f'<tr><th scope="row">{heading}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'


def _mark(verdict: Verdict, text: str, reason: str = "") -> str:
    title = escape(": ".join(filter(None, [verdict.value, reason])))
    return f'<span class="mark {verdict.name.lower()}" title="{title}">{text}</span>'
