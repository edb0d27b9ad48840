"""The operators' commands on a built class, with nothing but the built gateway to talk to."""

import contextlib
import io
import json
import random

import pytest

from fake_runner.tests.build.cluster import ADMIN_TOKEN, TOKEN, serve_gateway
from wkflow._core.address import Address
from wkflow._core.call import Response
from wkflow_runner import History
from wkflow_runner._cli import main
from wkflow_runner._records import trouble


@pytest.fixture
def cluster(hosting, capsys, monkeypatch):
    """Give the runner that hosts it, a client, and a function that runs a command."""
    runner, shop = hosting()
    monkeypatch.setenv("WKFLOW_ADMIN_TOKEN", ADMIN_TOKEN)
    with contextlib.closing(serve_gateway(runner)) as gateway:

        def run(*words, code=0):
            assert main([*words, "--url", gateway.url]) == code, capsys.readouterr()
            return capsys.readouterr()

        yield runner, shop, run


def mend(runner):
    runner.core.components.classes["shop"].component.env["MENDED"] = "1"


def listed(run, state):
    page = json.loads(run("list", "--state", state, "--json").out)
    return [instance["id"] for instance in page["instances"]]


def test_what_is_in_trouble_is_listed_and_repaired(cluster, monkeypatch):
    runner, shop, run = cluster
    for id, input in [("a", "mendable 0"), ("b", "mendable 250"), ("c", "crash"), ("d", "steps 1")]:
        shop.start(id, input)
    assert listed(run, "held") == ["a", "b", "c"]
    page = run("list", "--state", "held", "--limit", "2")
    assert "KeyError: 'sku'" in page.out
    assert page.err == "there are more: add --after shop/b\n"

    mend(runner)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    out, err = run("resume", "shop", "--state", "held")
    assert out == "resumed 3 of 3 held instances of shop\n"
    assert err == "resume 3 held instances of shop? [y/N] 1 of 3\n2 of 3\n3 of 3\n"
    runner.advance(10_000)
    assert (listed(run, "held"), listed(run, "failed")) == (["c"], ["a", "b"])

    run("resume", "shop", "b")
    assert shop.status("b").output == b"4"
    run("delete", "shop", "--state", "held", "--yes")
    assert shop.start("c", "steps 1").state == "running"
    assert (listed(run, "held"), listed(run, "failed")) == ([], ["a"])
    runner.advance(60_000)
    assert listed(run, "failed") == []


def test_a_history_crosses_in_pages_and_is_replayed(cluster):
    runner, shop, run = cluster
    shop.start("long", f"steps 150{' ' * 1_500_000}")
    shop.start("saga", "saga")
    shop.send_event("saga", "rejected")
    for id in ("long", "saga"):
        exported = json.loads(run("history", "shop", id, "--json").out)
        assert History.from_json(exported) == runner.history("shop", id)

    replay = ("replay", "shop=built_shop:shop")
    assert "1 safe, 0 unsafe" in run(*replay, "--id", "long").out
    assert "lists only the instances that are held or failed" in run(*replay).err
    assert "cannot be forked, so start a new one" in run("resume", "shop", "saga", code=1).err
    assert "no such workflow instance" in run("history", "shop", "nobody", code=1).err
    assert "lists only" in run("list", "--state", "running", code=2).err


def test_a_callers_token_reaches_none_of_it(cluster):
    _, shop, run = cluster
    shop.start("a", "crash")
    for command in (["list"], ["history", "shop", "a"], ["delete", "shop", "a"]):
        assert "WKFLOW_ADMIN_TOKEN" in run(*command, "--token", TOKEN, code=2).err


def test_a_healthy_instance_reports_nothing(hosting):
    runner, shop = hosting()
    shop.start("a", "flaky 2")
    assert runner.run_until_blocked("shop", "a").state == "completed"
    assert runner.core.components.listing.index.run("SELECT id FROM actor") == [("a",)]


def test_reports_may_come_twice_and_in_any_order(cluster, monkeypatch):
    runner, shop, run = cluster
    actors = type(runner.core.components.classes["shop"])
    answer, reports = actors.answer, []

    def intercept(self, id, message):
        if id not in trouble.IDS:
            return answer(self, id, message)
        reports.append((Address("shop", id), message))
        return Response(200)

    with monkeypatch.context() as patch:
        patch.setattr(actors, "answer", intercept)
        for id in ("deleted", "failed", "mended", "used again"):
            shop.start(id, "mendable 0")
        for id in ("deleted", "used again"):
            runner.delete("shop", id)
        shop.start("used again", "crash")
        mend(runner)
        runner.advance(10_000)
        runner.resume("shop", "mended")
        runner.advance(10_000)

    assert len(reports) == 12
    for address, report in [*reversed(reports), *random.Random(1).sample(reports, len(reports))]:
        assert runner.core.host.call(address, report).status == 200
    assert (listed(run, "held"), listed(run, "failed")) == (["used again"], ["failed"])
