"""Every mutant of every driver of the checkout must be killed."""

import contextlib
import functools

import pytest

from conformance.tests.command import ROOT
from wkflow_conformance._cases.loading import load_cases
from wkflow_conformance._clients import find_clients
from wkflow_conformance._mutants import Laboratory, read_mutants
from wkflow_conformance._running import Options

pytestmark = pytest.mark.release

CLIENTS = find_clients(ROOT)
MUTANTS = [mutant for client in CLIENTS.values() for mutant in read_mutants(client)]


@pytest.fixture(scope="module")
def laboratory():
    cases = [case for case in load_cases() if case.judges_a_client]
    with contextlib.ExitStack() as stack:
        yield functools.cache(
            lambda name: stack.enter_context(Laboratory(CLIENTS[name], cases, Options()))
        )


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: f"{mutant.driver}:{mutant.name}")
def test_a_case_kills_it(laboratory, mutant):
    fate = laboratory(mutant.driver).test(mutant)

    assert fate.error is None, f"{fate.error}\n{fate.error.stderr}"
    assert fate.killers, "it survived"
