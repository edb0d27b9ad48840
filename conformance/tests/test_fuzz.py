"""A short, seeded run of the fuzzer over every driver of the checkout."""

import pytest

from conformance.tests.command import ROOT

pytestmark = pytest.mark.release


def test_the_clients_agree(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    ran = command("fuzz", "--seed", 1, "--examples", 30)

    assert ran.status == 0, ran.out + ran.err
    assert ran.out.count("no disagreement") == 5
    assert all(f" {client} 30" in ran.out for client in ["python-async", "c", "zig", "go"])
