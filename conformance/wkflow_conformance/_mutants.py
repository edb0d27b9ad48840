"""Mutants: wrong clients, each one small change to a real one, which the cases must catch."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from wkflow_conformance._cases.model import Case
from wkflow_conformance._clients import Client, locked
from wkflow_conformance._driver import Crash
from wkflow_conformance._files import Table, read_toml
from wkflow_conformance._results import Result, Verdict
from wkflow_conformance._rules import RULES
from wkflow_conformance._running import Options, empty_column, fill_column


@attrs.frozen
class Mutant:
    name: str
    driver: str
    rule: str
    file: Path
    find: str
    replace: str


@attrs.frozen
class Fate:
    """With neither killers nor an error, the mutant survived."""

    mutant: Mutant
    killers: tuple[str, ...] = ()
    error: Crash | None = None


def read_mutants(client: Client) -> list[Mutant]:
    if client.mutants_file is None or not client.mutants_file.exists():
        return []
    file = read_toml(client.mutants_file)
    tables = file.nested("mutants", {})
    file.finish()
    mutants = []
    for name in tables.names():
        table = Table(tables.typed(name, dict), f"{file.where}: {name}")
        driver = table.choice("driver", client.siblings, client.siblings[0])
        rule, path, find, replace = map(table.text, ("rule", "file", "find", "replace"))
        table.finish()
        if rule not in RULES:
            raise table.error("rule must be the id of one of the protocol's rules, such as S4")
        mutants.append(Mutant(name, driver, rule, Path(path), find, replace))
    return [mutant for mutant in mutants if mutant.driver == client.name]


class Laboratory(contextlib.ExitStack):
    """A copy of a client's sources, in which its mutants are built and run one at a time."""

    def __init__(self, client: Client, cases: Sequence[Case], options: Options) -> None:
        super().__init__()
        self._original = client
        self._cases = [case for case in cases if case.name not in client.known_failing]
        self._options = options
        if client.build_folder is None:
            home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        else:  # The same place in every run, for the sake of the compilers' caches.
            home = client.build_folder.with_name(f"{client.name}.mutants")
            self.enter_context(locked(home))
        self._mutated = attrs.evolve(
            client,
            root=home / "root",
            build_folder=home / "build",
            # Python trusts its cache for a file of the same size that changed within a second.
            env={**client.env, "PYTHONDONTWRITEBYTECODE": "1"},
        )
        self._files: set[Path] = set()
        self._unchanged: dict[str, bool] = {}

    def test(self, mutant: Mutant, *, all_cases: bool = False) -> Fate:
        """Try the cases of its rule, then the others, until one kills it."""
        own = [case for case in self._cases if mutant.rule in case.rules]
        rounds = [
            [case for case in own if case.is_quick],
            [case for case in own if not case.is_quick],
            [case for case in self._cases if mutant.rule not in case.rules],
        ]
        try:
            self._copy_sources()
            for cases in [self._cases] if all_cases else rounds:
                while cases:  # Those left after a failure that the real client has too.
                    with self._applied(mutant):
                        results = self._run(self._mutated, cases, fail_fast=not all_cases)
                    failing = [case for case in cases if _caught(results[case.name])]
                    if killers := self._passed_by_the_real_client(failing):
                        return Fate(mutant, killers)
                    cases = [one for one in cases if results[one.name].verdict is Verdict.NOT_RUN]
        except Crash as crash:
            return Fate(mutant, error=crash)
        return Fate(mutant)

    def _copy_sources(self) -> None:
        """Copy them, and see that the copy works: a broken one would seem killed by any case."""
        if self._files:
            return
        shutil.rmtree(self._mutated.root, ignore_errors=True)
        files = set(self._original.source_files())
        for file in files:
            (self._mutated.root / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._original.root / file, self._mutated.root / file)
        self._copy_links()
        sample = [case for case in self._cases if case.is_quick and case.group == "Q"]
        self._passed_by_the_real_client(sample)
        for name, result in self._run(self._mutated, sample).items():
            if _caught(result) and self._unchanged[name]:
                raise Crash(f"a copy of its sources fails {name}: {result.summary}", result.stderr)
        self._files = files

    def _copy_links(self) -> None:
        """A link within the root leads to the copy, so that what is reached by it is mutated."""
        original, copy = self._original.root, self._mutated.root
        for link in set(self._original.source_links()):
            target = (original / link).resolve()
            if target.is_relative_to(original):
                target = copy / target.relative_to(original)
            if not (copy / link).exists():  # It does if a source was listed by way of the link.
                (copy / link).parent.mkdir(parents=True, exist_ok=True)
                (copy / link).symlink_to(target)

    @contextlib.contextmanager
    def _applied(self, mutant: Mutant) -> Iterator[None]:
        if mutant.file not in self._files:
            raise Crash(f"it does not apply: {mutant.file} is not among the driver's sources")
        path = self._mutated.root / mutant.file
        source = path.read_text("utf-8", "surrogateescape")
        if (count := source.count(mutant.find)) != 1:
            raise Crash(f"it does not apply: `find` occurs {count} times in {mutant.file}")
        path.write_text(source.replace(mutant.find, mutant.replace), "utf-8", "surrogateescape")
        try:
            yield
        finally:
            path.write_text(source, "utf-8", "surrogateescape")

    def _passed_by_the_real_client(self, cases: list[Case]) -> tuple[str, ...]:
        if untried := [case for case in cases if case.name not in self._unchanged]:
            for name, result in self._run(self._original, untried).items():
                self._unchanged[name] = result.verdict is Verdict.PASSED
        return tuple(case.name for case in cases if self._unchanged[case.name])

    def _run(
        self, client: Client, cases: list[Case], *, fail_fast: bool = False
    ) -> dict[str, Result]:
        # Starting a driver costs more than many quick cases do.
        jobs = 1 if all(case.is_quick for case in cases) else self._options.jobs
        options = attrs.evolve(self._options, jobs=jobs, fail_fast=fail_fast)
        column = fill_column(empty_column(client, cases), client, cases, options)
        if column.broken:
            raise Crash(column.broken.summary, column.broken.stderr)
        return column.results


def _caught(result: Result) -> bool:
    return result.verdict.is_failure and not result.is_suites
