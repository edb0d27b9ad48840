"""The cases, clients and mutants that the arguments ask for."""

from __future__ import annotations

import difflib
from argparse import Namespace
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

import attrs

from wkflow_conformance._cases.model import RUNNERS, Case, on_other_runners
from wkflow_conformance._clients import (
    Client,
    find_checkout,
    find_clients,
    read_manifest,
    strangers_client,
)
from wkflow_conformance._files import InputError, read_toml
from wkflow_conformance._mutants import Mutant, read_mutants
from wkflow_conformance._rules import GROUPS, RULES

T = TypeVar("T")


def on_runners(cases: list[Case], arguments: Namespace) -> list[Case]:
    """The cases of each ``--runner``. A ``--case`` can also name its own runner."""
    names = {name.strip() for names in arguments.runner for name in names.split(",")} or {"fake"}
    if not names <= set(RUNNERS):
        raise InputError(f"--runner takes one or more of {', '.join(RUNNERS)}")
    return [
        case
        for case in [*cases, *on_other_runners(cases)]
        if case.runs_on in names or case.name in arguments.case
    ]


def select_cases(
    cases: list[Case], arguments: Namespace, suits: Callable[[Case], bool] = lambda _: True
) -> list[Case]:
    """Those that are asked for, of the ones that suit the command."""
    suitable = {case.name: case for case in cases if suits(case)}
    for name in arguments.case:
        _require(name, [case.name for case in cases], "case")
        if name not in suitable:
            raise InputError(f"case {name!r} is not one that {arguments.command} can run")
        if arguments.core and not suitable[name].harm:
            raise InputError(f"case {name!r} is not a core case")
    if arguments.core:
        suitable = {name: case for name, case in suitable.items() if case.harm}
    if not arguments.k and not arguments.case:
        return list(suitable.values())
    chosen = [
        case
        for case in suitable.values()
        if case.name in arguments.case or any(_matches(case, text) for text in arguments.k)
    ]
    _require_matches(arguments.k, chosen, _matches, "case")
    return chosen


def select_mutants(clients: list[Client], arguments: Namespace) -> list[Mutant]:
    if arguments.driver:
        raise InputError("mutants must know a driver's sources: describe it with --manifest FILE")
    mutants = [mutant for client in clients for mutant in read_mutants(client)]
    for client in clients if arguments.manifest or (arguments.client and mutants) else []:
        if all(mutant.driver != client.name for mutant in mutants):
            raise InputError(f"{client.name} has no mutants in {client.mutants_file}")
    chosen = [m for m in mutants if not arguments.k or any(text in m.name for text in arguments.k)]
    _require_matches(arguments.k, chosen, lambda mutant, text: text in mutant.name, "mutant")
    return chosen


def select_clients(arguments: Namespace, default: str | None = None) -> list[Client]:
    found = find_clients(find_checkout(Path.cwd()))
    names = [name.strip() for names in arguments.client for name in names.split(",")]
    own = [*map(strangers_client, arguments.driver)]
    own += [client for path in arguments.manifest for client in read_manifest(path)]
    if not names and not own:
        names = [default] if default else list(found)
    for name in names:
        if name not in found:
            raise InputError(f"there is no client {name!r}: the clients are {', '.join(found)}")
    clients = {name: found[name] for name in names}
    for client in own:
        if clients.setdefault(client.name, client) is not client:
            raise InputError(f"two clients are named {client.name}")
    return list(clients.values())


def with_known_failures(clients: list[Client], lists: list[str]) -> list[Client]:
    """Add the lists of ``--known-failing NAME=FILE``."""
    by_name = {client.name: client for client in clients}
    for argument in lists:
        name, _, path = argument.partition("=")
        if name not in by_name or not path:
            raise InputError("--known-failing takes NAME=FILE, where NAME is a client of this run")
        file = read_toml(Path(path))
        reasons = {case: file.text(case) for case in file.names()}
        client = by_name[name]
        by_name[name] = attrs.evolve(
            client,
            known_failing={**client.known_failing, **reasons},
            arguments=(*client.arguments, "--known-failing", argument),
        )
    return list(by_name.values())


def require_known_cases(clients: list[Client], cases: list[Case]) -> None:
    """A known failure that names no case would never be seen to be mended."""
    for client in clients:
        for name in client.known_failing:
            _require(name, [case.name for case in cases], f"{client.name}'s known failures: case")


def _matches(case: Case, text: str) -> bool:
    if text in GROUPS:
        return case.group == text
    if text.upper() in RULES:
        return text.upper() in case.rules
    return text.lower() in case.name


def _require_matches(
    texts: list[str], chosen: list[T], matches: Callable[[T, str], bool], what: str
) -> None:
    """A misspelt filter must not pass on what the others chose. An empty run fails by itself."""
    for text in texts if chosen else []:
        if not any(matches(one, text) for one in chosen):
            raise InputError(f"-k {text!r} matches no {what}")


def _require(name: str, names: Collection[str], what: str) -> None:
    if name not in names:
        hint = "".join(f"; did you mean {n}?" for n in difflib.get_close_matches(name, names, 1))
        raise InputError(f"{what} {name!r} does not exist{hint}")
