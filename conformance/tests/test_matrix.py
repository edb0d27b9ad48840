"""Every case, for every driver of the checkout. ``-k zig:`` picks one client."""

import functools

import pytest

from conformance.tests.command import ROOT
from wkflow_conformance._cases.loading import load_cases
from wkflow_conformance._cases.model import on_other_runners
from wkflow_conformance._clients import find_clients
from wkflow_conformance._reports import layout
from wkflow_conformance._results import Verdict
from wkflow_conformance._running import Options, empty_column, fill_column

CLIENTS = find_clients(ROOT)
CASES = [case for case in load_cases() if case.judges_a_client]
CASES += on_other_runners(CASES)
# Fixed here, so that a driver cannot turn its column green by declaring less.
MAY_LACK = {
    "python": {"raw"},
    "rust": {"raw", "host-port"},
    "typescript": {"raw", "ca-file", "proxy", "host-port", "exact-numbers"},
}


def must_run(client, case):
    if case.runs_on != "fake":
        return client == "python"
    if case.needs & MAY_LACK.get(client.partition("-")[0], set()):
        return False
    if client.endswith("-wasm"):
        return case.needs.isdisjoint({"http", "threads"}) and not case.is_large
    return True


def marks_of(client, case):
    """Each of these needs one more build of most of a minute."""
    return [pytest.mark.release] if case.runs_on == "workers" or client == "python-wasm" else []


@pytest.fixture(scope="module")
def column(request):
    """A client's results. Its selected cases run together, because the slow ones only wait."""
    chosen = [item.callspec.params for item in request.session.items if item.path == request.path]

    @functools.cache
    def run(name):
        cases = [params["case"] for params in chosen if params["client"] == name]
        empty = empty_column(CLIENTS[name], cases, f"wkflow-conformance run --client {name}")
        return fill_column(empty, CLIENTS[name], cases, Options())

    return run


@pytest.mark.parametrize(
    ("client", "case"),
    [
        pytest.param(client, case, id=f"{client}:{case.name}", marks=marks_of(client, case))
        for client in CLIENTS
        for case in CASES
        if must_run(client, case)
    ],
)
def test_case(column, client, case):
    result = column(client).results[case.name]
    if result.verdict is Verdict.KNOWN_TO_FAIL:
        pytest.xfail(result.summary)
    if result.verdict is not Verdict.PASSED:
        details = layout.as_text(layout.details(column(client), case, result))
        pytest.fail(f"{result.verdict.value}\n{details}", pytrace=False)
