"""The reports for machines and for CI: JSON, JUnit and Markdown."""

from __future__ import annotations

import html
import itertools
import json
import re
from collections.abc import Iterable
from xml.etree import ElementTree

from wkflow._core.text import printable
from wkflow_conformance._cases.model import RUNNERS, Case
from wkflow_conformance._reports import layout
from wkflow_conformance._results import Column, Matrix, Verdict

_JSON_VERSION = 1
_MOST_MARKDOWN_FAILURES = 40  # GitHub drops a job summary of more than 1 MiB.
_JUNIT_TAGS = {Verdict.FAILED: "failure", Verdict.CRASHED: "error"}


def to_json(matrix: Matrix) -> str:
    report = {
        "version": _JSON_VERSION,
        "ok": not matrix.problems,
        "cases": len(matrix.cases),
        "core_cases": len(matrix.core_cases),
        "clients": {column.name: _json_column(matrix, column) for column in matrix.columns},
    }
    return json.dumps(report, indent=2) + "\n"


def _json_column(matrix: Matrix, column: Column) -> dict[str, object]:
    results = {}
    for case in matrix.cases:
        result = column.results[case.name]
        details = [] if result.verdict is Verdict.PASSED else layout.details(column, case, result)
        facts = {"verdict": result.verdict.value, "rules": case.rules, "core": bool(case.harm)}
        results[case.name] = facts | {label: text for label, text in details if label not in facts}
    return {
        **_tally(column, matrix.cases),
        "core": _tally(column, matrix.core_cases),
        "runners": {name: _tally(column, matrix.on(name)) for name in RUNNERS if matrix.on(name)},
        "seconds": round(column.seconds, 3),
        "results": results,
    }


def _tally(column: Column, cases: Iterable[Case]) -> dict[str, int]:
    counts = column.count(cases)
    return {
        **{verdict.name.lower(): counts[verdict] for verdict in layout.MARKS},
        "failed": counts[Verdict.FAILED] + counts[Verdict.CRASHED],
    }


def to_junit(matrix: Matrix) -> str:
    suites = ElementTree.Element("testsuites", name=matrix.title)
    for column in matrix.columns:
        suite = ElementTree.SubElement(suites, "testsuite", name=column.name)
        if matrix.core_cases:
            properties = ElementTree.SubElement(suite, "properties")
            for name, count in _tally(column, matrix.core_cases).items():
                ElementTree.SubElement(
                    properties, "property", name=f"core.{name}", value=str(count)
                )
        for case in matrix.cases:
            result = column.results[case.name]
            test = ElementTree.SubElement(suite, "testcase", name=case.name)
            test.attrib |= {
                "classname": f"{column.name}.{case.group}{'.core' if case.harm else ''}"
            }
            test.attrib |= {"time": f"{result.seconds:.3f}"}
            if result.verdict is not Verdict.PASSED:
                message = ": ".join(filter(None, [result.verdict.value, printable(result.summary)]))
                note = ElementTree.SubElement(test, _JUNIT_TAGS.get(result.verdict, "skipped"))
                note.set("message", message)
                note.text = layout.as_text(layout.details(column, case, result))
        # Skipped tests, or none at all, would read as a pass.
        if column.problem and not any(r.verdict.is_failure for r in column.results.values()):
            test = ElementTree.SubElement(suite, "testcase", name="run", classname=column.name)
            ElementTree.SubElement(test, "error", message=printable(column.problem))
        suite.set("time", f"{column.seconds:.3f}")
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in [suites, *suites]:
        element.attrib |= {key: str(len(list(element.iter(tag)))) for key, tag in totals.items()}
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "unicode", xml_declaration=True) + "\n"


def to_markdown(matrix: Matrix) -> str:
    lines = [f"## {_plain(matrix.title)}", "", f"**{_plain(layout.conclusion(matrix))}**", ""]
    lines.append(_row(["Rules", *(column.name for column in matrix.columns)]))
    lines.append("|---" * (len(matrix.columns) + 1) + "|")
    for label, cases in [*layout.rows(matrix), *layout.totals(matrix)]:
        cells = [layout.cell(column.count(cases)) for column in matrix.columns]
        lines.append(_row([label, *(" ".join(text for _, text in cell) for cell in cells)]))
    legend = ", ".join(f"`{mark}` {verdict.value}" for verdict, mark in layout.MARKS.items())
    lines += ["", legend, "", *(f"- {_plain(line)}" for _, line in layout.excuses(matrix))]

    failures = layout.failures(matrix)
    for heading, details in itertools.islice(failures, _MOST_MARKDOWN_FAILURES):
        lines += ["", f"<details><summary>{html.escape(heading)}</summary>", ""]
        lines += [f"<pre>{html.escape(layout.as_text(details))}</pre>", "", "</details>"]
    if more := sum(1 for _ in failures):
        lines += ["", f"{more} more failures are not shown."]
    return "\n".join(lines).rstrip() + "\n"


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(_plain(cell) for cell in cells)} |"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", text)
