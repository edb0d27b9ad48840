"""The subcommands. Each returns the exit status."""

from __future__ import annotations

import contextlib
import os
import secrets
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from rich.console import Console
from rich.text import Text

import wkflow
from wkflow._core.text import printable
from wkflow_conformance._cases.loading import load_cases
from wkflow_conformance._cases.model import Case, on_other_runners
from wkflow_conformance._cli.progress import progress
from wkflow_conformance._cli.report_files import ReportFiles
from wkflow_conformance._cli.selection import (
    on_runners,
    require_known_cases,
    select_cases,
    select_clients,
    select_mutants,
    with_known_failures,
)
from wkflow_conformance._clients import Client, recording
from wkflow_conformance._component import building
from wkflow_conformance._driver import Crash
from wkflow_conformance._files import InputError
from wkflow_conformance._mutants import Fate, Laboratory
from wkflow_conformance._reports import layout, terminal
from wkflow_conformance._results import Matrix
from wkflow_conformance._rules import RULES, WITHOUT_CASES
from wkflow_conformance._running import Options, empty_column, fill_column
from wkflow_conformance._stage import Remote


def run(arguments: Namespace) -> int:
    reports = ReportFiles(arguments)
    cases = load_cases(arguments.cases)
    clients = with_known_failures(select_clients(arguments), arguments.known_failing)
    if not arguments.cases:
        require_known_cases(clients, [*cases, *on_other_runners(cases)])
    cases = select_cases(on_runners(cases, arguments), arguments, lambda case: case.judges_a_client)
    classes = {case.client["class"] for case in cases if case.runs_on == "component"}
    keeper = [building.KEEPER] if any(case.runs_on == "workers" for case in cases) else []
    for name in [*sorted(classes & building.MODULES.keys()), *keeper]:
        with progress(f"component {name}", 1) as advance:
            building.build(name)
            advance()
    return _matrix(arguments, reports, "wkflow conformance", ["run"], clients, cases, None)


def server(arguments: Namespace) -> int:
    reports = ReportFiles(arguments)
    token = os.environ.get("WKFLOW_TOKEN") if arguments.token is None else arguments.token
    ca_file = arguments.ca_file and str(Path(arguments.ca_file).absolute())
    remote = Remote(arguments.url, token, ca_file)
    try:
        wkflow.Client("orders", url=remote.url, token=token, ca_file=ca_file).close()
    except ValueError as error:
        raise InputError(str(error)) from error
    cases = select_cases(load_cases(arguments.cases), arguments, lambda case: case.portable)
    # The token stays out of the command, which goes into reports.
    command = ["server", remote.url, *(["--ca-file", ca_file] if ca_file else [])]
    title = f"wkflow conformance of {printable(remote.url.strip())}"
    clients = [recording(client) for client in select_clients(arguments, "python")]
    return _matrix(arguments, reports, title, command, clients, cases, remote)


def list_cases(arguments: Namespace) -> int:
    cases = select_cases(load_cases(arguments.cases), arguments)
    is_whole = not (arguments.k or arguments.case or arguments.cases or arguments.core)
    asked_for = {text.upper() for text in arguments.k} & set(RULES)
    console = _console()
    for rule, text in RULES.items():
        if rule in asked_for:
            console.print(Text(f"{rule}: ", "bold") + Text(f"{text}\n"), soft_wrap=True)
    for rule in RULES:
        if citing := [case for case in cases if rule in case.rules]:
            console.print(Text(f"{rule} ({len(citing)})", "bold"))
            console.print(Text("\n").join(_listed(case) for case in citing), soft_wrap=True)
        elif is_whole or rule in asked_for:
            reason = Text(f" has no case: {WITHOUT_CASES.get(rule, 'no reason is given')}")
            console.print(Text(rule, "bold") + reason, soft_wrap=True)
    core = sum(1 for case in cases if case.harm)
    console.print(f"\n{len(cases)} case{'s' * (len(cases) != 1)} ({core} core)")
    return 0 if cases or asked_for else 1


def mutants(arguments: Namespace) -> int:
    cases = [case for case in load_cases() if case.judges_a_client]
    options = Options(arguments.jobs, arguments.timeout)
    fates: list[Fate] = []
    clients = select_clients(arguments)
    chosen = select_mutants(clients, arguments)
    for client in clients:
        own = [mutant for mutant in chosen if mutant.driver == client.name]
        if not own:
            continue
        with (
            progress(f"{client.name} mutants", len(own)) as advance,
            Laboratory(client, cases, options) as laboratory,
        ):
            for mutant in own:
                fates.append(laboratory.test(mutant, all_cases=arguments.all_cases))
                advance()
    terminal.print_fates(_console(), fates, every_killer=arguments.all_cases)
    return 0 if fates and all(fate.killers for fate in fates) else 1


def fuzz(arguments: Namespace) -> int:
    from wkflow_conformance._fuzz import KINDS, Panel  # hypothesis is slow to import.

    clients = select_clients(arguments)
    if len(clients) < 2:
        raise InputError("it takes two clients or more to disagree")
    if not set(arguments.kind or ()) <= set(KINDS):
        raise InputError(f"--kind takes one of {', '.join(KINDS)}")
    seed = secrets.randbelow(10**6) if arguments.seed is None else arguments.seed
    # Every line is TOML, so the output can be saved as a file of cases.
    print(f"# Seed {seed}: {', '.join(client.name for client in clients)}", flush=True)
    reports = []
    try:
        with Panel(clients, Options(timeout_s=arguments.timeout)) as panel:
            for kind in arguments.kind or KINDS:
                with progress(kind, arguments.examples) as advance:
                    reports.append(panel.fuzz(kind, seed, arguments.examples, advance))
                print(reports[-1].text, flush=True)
    except Crash as crash:
        details = layout.labelled({"problem": str(crash), "output": crash.stderr})
        print(layout.as_text(details), file=sys.stderr)
        return 1
    # A client or a kind that was asked for, and took no part, has not agreed with anything.
    compared = {name for report in reports for name in report.compared}
    idle = [client.name for client in clients if client.name not in compared]
    if arguments.kind:
        idle += [kind for kind, r in zip(arguments.kind, reports, strict=True) if not r.compared]
    if idle:
        print(f"# FAILED: nothing was compared for {', '.join(idle)}")
    return 1 if idle or any(report.split for report in reports) else 0


def _matrix(
    arguments: Namespace,
    reports: ReportFiles,
    title: str,
    command: list[str],
    clients: list[Client],
    cases: list[Case],
    remote: Remote | None,
) -> int:
    options = Options(arguments.jobs, arguments.timeout, arguments.fail_fast, remote)
    command = ["wkflow-conformance", *command]
    command += [word for path in arguments.cases for word in ("--cases", str(path))]
    columns = [empty_column(c, cases, shlex.join([*command, *c.arguments])) for c in clients]
    matrix = Matrix(title, cases, columns)
    with contextlib.ExitStack() as whatever_happens:
        whatever_happens.callback(terminal.print_matrix, _console(), matrix)
        whatever_happens.callback(reports.write, matrix)
        for client, column in zip(clients, columns, strict=True) if cases else []:
            with progress(client.name, len(cases)) as advance:
                fill_column(column, client, cases, options, advance)
            if options.fail_fast and column.problem:
                break
    return 1 if matrix.problems else 0


def _listed(case: Case) -> Text:
    notes = [f"core: {case.harm}"] if case.harm else []
    if case.needs:
        notes.append(f"needs {', '.join(sorted(case.needs))}")
    if case.portable:
        notes.append("any server" if case.judges_a_client else "servers only")
    return Text.assemble(f"  {case.name}", (f"  ({'; '.join(notes)})" if notes else "", "dim"))


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = 160  # A log has no edge to keep within.
    return console
