"""The matrix on a terminal."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wkflow._core.text import printable
from wkflow_conformance._cases.model import Case
from wkflow_conformance._mutants import Fate
from wkflow_conformance._reports import layout
from wkflow_conformance._results import Column, Matrix, Verdict

_STYLES = {
    Verdict.PASSED: "green",
    Verdict.FAILED: "bold red",
    Verdict.CRASHED: "bold reverse magenta",
    Verdict.KNOWN_TO_FAIL: "yellow",
    Verdict.UNSUPPORTED: "dim",
    Verdict.NOT_RUN: "cyan",
}
_MOST_FAILURES = 40
_MOST_KILLERS = 2


def print_matrix(console: Console, matrix: Matrix) -> None:
    """Failures come first, so that the matrix and the conclusion are what stays on the screen."""
    failures = layout.failures(matrix, quote_once=True)
    for heading, details in itertools.islice(failures, _MOST_FAILURES):
        console.print(Text(f"\n{heading}", "bold red"), soft_wrap=True)
        console.print(Text(layout.as_text(details)), soft_wrap=True)
    if more := sum(1 for _ in failures):
        console.print(f"\n{more} more failures are not shown: narrow the run, or use --html.")

    for columns in _side_by_side(console, matrix):
        console.print(_table(matrix, columns))
    legend = [Text(f"{mark} {v.value}", _STYLES[v]) for v, mark in layout.MARKS.items()]
    console.print(Text("  ").join(legend))
    for verdict, line in layout.excuses(matrix):
        console.print(Text(line, _STYLES[verdict]), soft_wrap=True)
    style = "bold red" if matrix.problems else "bold green"
    console.print(Text(f"\n{layout.conclusion(matrix)}", style), soft_wrap=True)


def print_fates(console: Console, fates: list[Fate], *, every_killer: bool) -> None:
    table = Table("Client", "Mutant", "Rule", "Killed by", box=box.SIMPLE_HEAVY)
    for column in table.columns:
        column.overflow = "fold"
    for fate in fates:
        mutant = fate.mutant
        killers = list(fate.killers if every_killer else fate.killers[:_MOST_KILLERS])
        if more := len(fate.killers) - len(killers):
            killers[-1] += f" and {more} more"
        ending = Text("ERROR" if fate.error else "SURVIVED", "bold red")
        name = Text(printable(mutant.name))
        table.add_row(mutant.driver, name, mutant.rule, "\n".join(killers) or ending)
    console.print(table)

    errors = [(fate.mutant, fate.error) for fate in fates if fate.error]
    for mutant, error in errors:
        console.print(Text(printable(f"{mutant.driver}: {mutant.name}"), "bold red"))
        details = layout.labelled({"problem": str(error), "output": error.stderr})
        console.print(Text(layout.as_text(details) + "\n"), soft_wrap=True)
    killed = sum(1 for fate in fates if fate.killers)
    counts = (
        f"{killed} killed, {len(fates) - killed - len(errors)} survived, {len(errors)} in error"
    )
    if fates and killed == len(fates):
        console.print(Text(f"PASSED: {counts}", "bold green"))
    else:
        console.print(Text(f"FAILED: {counts if fates else 'no mutant ran'}", "bold red"))


def _side_by_side(console: Console, matrix: Matrix) -> list[list[Column]]:
    """The columns, in as few tables as fit the terminal without cutting a name or a count."""
    tables: list[list[Column]] = []
    room = 0
    labels = max((len(label) for label, _ in layout.rows(matrix)), default=0) + 4
    for column in matrix.columns:
        width = max(cell_len(column.name), len(_cell(column, matrix.cases)), len("99.9 s")) + 3
        if width > room:
            tables.append([])
            room = console.width - labels
        tables[-1].append(column)
        room -= width
    return tables


def _table(matrix: Matrix, columns: list[Column]) -> Table:
    table = Table("Rules", *(column.name for column in columns), box=box.SIMPLE_HEAVY)
    for label, cases in layout.rows(matrix):
        table.add_row(label, *(_cell(column, cases) for column in columns))
    table.add_section()
    for label, counted in layout.totals(matrix):
        table.add_row(label, *(_cell(column, counted) for column in columns))
    table.add_row("Time", *(f"{column.seconds:.1f} s" for column in columns), style="dim")
    return table


def _cell(column: Column, cases: Iterable[Case]) -> Text:
    parts = layout.cell(column.count(cases))
    return Text(" ").join(Text(text, _STYLES[verdict]) for verdict, text in parts)
