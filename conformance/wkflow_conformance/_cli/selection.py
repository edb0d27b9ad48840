"""The cases and clients that the arguments ask for."""

from __future__ import annotations

import difflib
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

import attrs

from wkflow_conformance._cases.model import Case
from wkflow_conformance._clients import Client, find_checkout, find_clients, strangers_client
from wkflow_conformance._rules import GROUPS, RULES
from wkflow_conformance._tables import InputError, read_toml


def select_cases(cases: list[Case], arguments: Namespace) -> list[Case]:
    for name in arguments.case:
        _require(name, [case.name for case in cases], "case")
    if not arguments.k and not arguments.case:
        return cases
    return [
        case
        for case in cases
        if case.name in arguments.case or any(_matches(case, text) for text in arguments.k)
    ]


def select_clients(arguments: Namespace, default: str | None = None) -> list[Client]:
    found = find_clients(find_checkout(Path.cwd()))
    names = [name.strip() for names in arguments.client for name in names.split(",")]
    if not names and not arguments.driver:
        names = [default] if default else list(found)
    for name in names:
        if name not in found:
            raise InputError(f"there is no client {name!r}: the clients are {', '.join(found)}")
    clients = {name: found[name] for name in names}
    for client in map(strangers_client, arguments.driver):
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
        reasons = {case: file.take(case, str) for case in file.keys_left()}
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


def _require(name: str, names: Collection[str], what: str) -> None:
    if name not in names:
        hint = "".join(f"; did you mean {n}?" for n in difflib.get_close_matches(name, names, 1))
        raise InputError(f"{what} {name!r} does not exist{hint}")
