"""What became of each case for each client."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable, Sequence

import attrs

from wkflow_conformance._cases.model import Case


class Verdict(enum.Enum):
    """From worst to best, which is the order in which reports list them."""

    CRASHED = "crashed"
    FAILED = "failed"
    NOT_RUN = "not run"
    KNOWN_TO_FAIL = "known to fail"
    UNSUPPORTED = "unsupported"
    PASSED = "passed"

    @property
    def is_failure(self) -> bool:
        return self in (Verdict.CRASHED, Verdict.FAILED)


@attrs.frozen
class Result:
    verdict: Verdict
    summary: str = ""
    """One line on why it did not pass."""
    expected: str = ""
    actual: str = ""
    trace: tuple[str, ...] = ()
    """The steps taken, with the requests that the runner saw and their answers."""
    stderr: str = ""
    seconds: float = 0.0
    is_suites: bool = False
    """The fault is the suite's own, so it says nothing about the client."""


@attrs.define
class Column:
    """One client's results."""

    name: str
    rerun: str
    """The command that runs this client again."""
    results: dict[str, Result]
    broken: Result | None = None
    """Why the driver could not be built or started, which every case then shares."""
    seconds: float = 0.0

    def count(self, cases: Iterable[Case]) -> Counter[Verdict]:
        return Counter(self.results[case.name].verdict for case in cases)

    @property
    def problem(self) -> str | None:
        """Why this column fails the run, if it does."""
        counts = Counter(result.verdict for result in self.results.values())
        if self.broken:
            return self.broken.summary
        bad = [Verdict.CRASHED, Verdict.FAILED, Verdict.NOT_RUN]
        if any(counts[verdict] for verdict in bad):
            return ", ".join(f"{counts[v]} {v.value}" for v in bad if counts[v])
        if not counts[Verdict.PASSED]:
            return "nothing passed" if counts[Verdict.KNOWN_TO_FAIL] else "nothing ran"
        return None


@attrs.frozen
class Matrix:
    title: str
    cases: Sequence[Case]
    columns: Sequence[Column]

    def on(self, runner: str) -> list[Case]:
        return [case for case in self.cases if case.runs_on == runner]

    @property
    def core_cases(self) -> list[Case]:
        return [case for case in self.cases if case.harm]

    @property
    def problems(self) -> list[str]:
        """Why the run fails; empty if it passes."""
        if not self.cases or not self.columns:
            return ["nothing ran"]
        return [self._problem(column) for column in self.columns if column.problem]

    def _problem(self, column: Column) -> str:
        problem = f"{column.name}: {column.problem}"
        failed = [case for case in self.cases if column.results[case.name].verdict.is_failure]
        if column.broken or not failed or not self.core_cases:
            return problem
        return f"{problem} ({sum(1 for case in failed if case.harm) or 'none'} core)"
