"""What every report says alike: the rows, the marks, and the parts of a failure."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from wkflow._core.text import printable
from wkflow_conformance._cases.model import RUNNERS, Case
from wkflow_conformance._results import Column, Matrix, Result, Verdict
from wkflow_conformance._rules import GROUPS, RULES

# Each verdict has a mark of its own, so that none is told apart by colour alone.
MARKS = {
    Verdict.PASSED: "✓",
    Verdict.FAILED: "✗",
    Verdict.CRASHED: "!",
    Verdict.KNOWN_TO_FAIL: "~",
    Verdict.UNSUPPORTED: "○",
    Verdict.NOT_RUN: "?",
}
_EXCUSED = (Verdict.KNOWN_TO_FAIL, Verdict.UNSUPPORTED)


def rows(matrix: Matrix) -> Iterator[tuple[str, list[Case]]]:
    """The label and the cases of each rule group that has any, on each runner."""
    for (group, title), runner in itertools.product(GROUPS.items(), RUNNERS):
        if cases := [case for case in matrix.on(runner) if case.group == group]:
            is_named = group in "RK" and matrix.on("component")
            yield f"{group} {title}{f': {runner}' if is_named else ''}", cases


def totals(matrix: Matrix) -> Iterator[tuple[str, Sequence[Case]]]:
    """The rows under those of the groups."""
    if matrix.core_cases:
        yield "Core", matrix.core_cases
    yield "All", matrix.cases


def cell(counts: Counter[Verdict]) -> list[tuple[Verdict, str]]:
    return [
        (verdict, f"{mark}{counts[verdict]}") for verdict, mark in MARKS.items() if counts[verdict]
    ]


def conclusion(matrix: Matrix) -> str:
    if problems := matrix.problems:
        return printable(f"FAILED: {'; '.join(problems)}")
    cases, clients = len(matrix.cases), len(matrix.columns)
    core = f" ({len(matrix.core_cases)} core)" if matrix.core_cases else ""
    passed = (
        f"PASSED: {cases} case{'s' * (cases != 1)}{core}, {clients} client{'s' * (clients != 1)}"
    )
    counts = sum((column.count(matrix.cases) for column in matrix.columns), Counter[Verdict]())
    excused = ", ".join(f"{counts[v]} {v.value}" for v in _EXCUSED if counts[v])
    return f"{passed} ({excused})" if excused else passed


def failures(
    matrix: Matrix, *, quote_once: bool = False
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """The heading and the details of each failure, core first. A broken driver is told of once."""
    for column in matrix.columns:
        if column.broken:
            yield f"{column.name}: no case could run", details(column, None, column.broken)
    quoted: set[str] = set()
    others = [case for case in matrix.cases if not case.harm]
    for cases, column in itertools.product([matrix.core_cases, others], matrix.columns):
        for case in [] if column.broken else cases:
            result = column.results[case.name]
            if result.verdict.is_failure:
                heading = f"{column.name}: {case.name} ({', '.join(case.rules)})"
                yield f"{heading} {result.verdict.value}", details(column, case, result, quoted)
                if quote_once:
                    quoted.update(case.rules)


def details(
    column: Column, case: Case | None, result: Result, quoted: Collection[str] = ()
) -> list[tuple[str, str]]:
    """``quoted`` are the rules that the reader has been shown already."""
    harm, rules = (case.harm, case.rules) if case and result.verdict.is_failure else (None, ())
    parts = {
        "problem": result.summary,
        "core": f"this case guards against {harm}" if harm else "",
        "expected": result.expected,
        "actual": result.actual,
        "trace": "\n".join(result.trace),
        "output": result.stderr,
        "rule": "\n".join(f"{id}: {'see above' if id in quoted else RULES[id]}" for id in rules),
        "rerun": f"{column.rerun} --case {case.name}" if case else column.rerun,
    }
    return labelled(parts)


def labelled(parts: dict[str, str]) -> list[tuple[str, str]]:
    """The parts that have text, with line breaks but no other control character."""
    return [
        (label, "\n".join(printable(line.expandtabs()) for line in text.splitlines()))
        for label, text in parts.items()
        if text
    ]


def as_text(parts: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:>9}: " + text.replace("\n", "\n" + " " * 11) for label, text in parts)


def excuses(matrix: Matrix) -> Iterator[tuple[Verdict, str]]:
    """One line for each reason why cases were unsupported or known to fail."""
    clients: dict[tuple[Verdict, str], list[str]] = {}
    for column in matrix.columns:
        reasons = Counter((result.verdict, result.summary) for result in column.results.values())
        for (verdict, reason), count in reasons.items():
            if verdict in _EXCUSED:
                clients.setdefault((verdict, reason), []).append(f"{column.name} {count}")
    for (verdict, reason), counts in clients.items():
        yield verdict, printable(f"{verdict.value} ({', '.join(counts)}): {reason}")
