"""`wkflow-runner serve --production`, as a process."""

import contextlib
import json
import re
import signal
import sqlite3
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fake_runner.tests.http.wire import eventually
from wkflow import Client
from wkflow_runner import Archive
from wkflow_runner._cli import main

FLOWS = """
import logging, pathlib, sys, threading, time
from wkflow_runner import current

def modules(wf, input):
    return " ".join(sys.modules)

def blocked():
    pathlib.Path(f"entered-{current.key()}").touch()
    while not pathlib.Path("released").exists():
        time.sleep(0.01)

def slow(wf, input):
    wf.step("first", blocked)
    wf.step("second", lambda: None)

def flaky():
    logging.getLogger("shop").info("two\\nlines")
    if current.attempt() == 1:
        raise OSError("no luck")
    thread = threading.Thread(target=lambda: 1 / 0)
    thread.start()
    thread.join()

def order(wf, input):
    wf.step("flaky", flaky)
    wf.wait_for_event("go")
    return input

def broken(wf, input):
    raise KeyError

def long(wf, input):
    wf.map("items", lambda item: {}, range(1700), concurrency=1)
"""
CLASSES = ["orders=flows:order", *(f"{n}=flows:{n}" for n in ("modules", "slow", "long", "broken"))]


class Service:
    def __init__(self, served, stack):
        self.served, self.process, self._stack = served, served.process, stack

    def client(self, class_name):
        return self._stack.enter_context(Client(class_name, url=self.served.url))

    def ask(self, path, token=None, method="GET"):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        url = self.served.url + path
        return httpx.request(method, url, headers=headers, trust_env=False, verify=False)

    def metrics(self):
        families = text_string_to_metric_families(self.ask("/metrics", "admin").text)
        samples = (sample for family in families for sample in family.samples)
        return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


@pytest.fixture
def production(serve, folder, monkeypatch):
    (folder / "flows.py").write_text(FLOWS)
    monkeypatch.setenv("WKFLOW_TOKEN", "caller")
    monkeypatch.setenv("WKFLOW_ADMIN_TOKEN", "admin")
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, db="runner.db": Service(
            serve("--production", f"--db={db}", "--backoff-base-ms=1", *CLASSES, *arguments), stack
        )


@pytest.mark.parametrize(
    ("arguments", "tokens", "complaint"),
    [
        ([], ("", ""), "needs a class, such as refunds=shop:refund, and --db FILE, and a token"),
        (["a=b:c", "--db=:memory:"], ("caller", ""), "needs --db FILE"),
        (["a=b:c", "--db=d"], (" ", ""), "needs a token in WKFLOW_TOKEN"),
        (["a=b:c", "--db=d"], ("same", "same"), "WKFLOW_ADMIN_TOKEN must differ"),
        (["--clock=manual", "--reload"], ("caller", ""), "has no --clock or --reload"),
        (["--stubs=s", "--strict"], ("caller", ""), "has no --stubs or --strict"),
    ],
)
def test_what_it_needs_and_refuses(arguments, tokens, complaint, monkeypatch, capsys):
    monkeypatch.setattr("wkflow_runner._cli.logs.show_runners_lines", lambda args: None)
    monkeypatch.setenv("WKFLOW_TOKEN", tokens[0])
    monkeypatch.setenv("WKFLOW_ADMIN_TOKEN", tokens[1])
    assert main(["serve", "--production", *arguments]) == 2
    assert complaint in capsys.readouterr().err


def test_nothing_of_the_test_kit_is_imported_or_routed(production):
    service = production()
    modules, long = service.client("modules"), service.client("long")
    modules.start("a")
    loaded = modules.result("a").decode().split()
    assert "wkflow_runner._runner.core" in loaded
    for_tests = ("_testing", "orders", "_host.manual", "_runner.moving", "_cli.reload")
    assert not {f"wkflow_runner.{name}" for name in for_tests} & set(loaded)
    for path in ("mocks", "stubs", "faults", "clock/advance", "requests", "ledger"):
        assert service.ask(f"/control/v1/{path}", "admin", "POST").status_code == 404

    long.start("a")
    long.result("a")
    assert "built component" not in service.served.log.read_text()


def test_records_need_the_admin_token(production, monkeypatch):
    def statuses(path):
        return [service.ask(path, token).status_code for token in (None, "x", "caller", "admin")]

    guarded = ("/metrics", "/control/v1/instances", "/control%2Fv1/instances/orders/a")
    admin_calls = ("/call/orders/a/wkflow/v1/admin/x", "/actor/orders/a/wkflow/v1/admin/x")
    service = production()
    service.client("orders").start("a")
    for path in guarded:
        assert statuses(path) == [401, 401, 403, 200]
    for path in admin_calls:
        assert statuses(path)[:3] == [401, 401, 403]
    assert service.ask(admin_calls[0], "admin").headers["wkflow-relayed"]
    assert statuses("/call/orders/a/wasmkeep-workflow/v1/status") == [401, 401, 200, 200]
    assert statuses("/healthz") == statuses("/") == [200] * 4
    assert main(["history", "orders", "a", "--url", service.served.url]) == 0

    monkeypatch.delenv("WKFLOW_ADMIN_TOKEN")
    service = production(db="other.db")
    for path in (*guarded, *admin_calls):
        assert statuses(path) == [401, 401, 403, 401]


def test_metrics_and_json_logs(production):
    service = production("--log-format=json")
    orders = service.client("orders")
    orders.start("a")
    orders.wait("a", event="go")

    metrics = service.metrics()
    assert metrics["wkflow_instances", "orders", "waiting"] == 1
    assert metrics["wkflow_instances", "slow", "failed"] == 0
    assert metrics["wkflow_held_instances", "orders"] == 0
    assert metrics["wkflow_step_attempts_total", "orders", "failed"] == 1
    assert metrics["wkflow_step_attempts_total", "orders", "succeeded"] == 1
    assert metrics["wkflow_step_duration_seconds_count", "orders"] >= 1
    assert metrics["wkflow_wake_delay_seconds_count", "orders"] >= 1
    page = (Path(__file__).parents[3] / "docs/production.md").read_text()
    names = {name for name, *_ in metrics}
    assert all({name, f"{name}_sum"} & names for name in re.findall(r"wkflow_\w+", page))

    lines = [json.loads(line) for line in service.served.log.read_text().splitlines()]
    [theirs, _] = (line for line in lines if line["logger"] == "shop")
    assert (theirs["message"], theirs["instance"]) == ("two\nlines", "orders/a")
    [failure] = (line for line in lines if line["level"] == "WARNING")
    assert "OSError: no luck" in failure["exception"]
    [of_a_thread] = (line for line in lines if line["level"] == "ERROR")
    assert "ZeroDivisionError" in of_a_thread["exception"]

    service.client("broken").start("a")
    eventually(lambda: service.metrics()["wkflow_held_instances", "broken"] == 1)


def test_max_runs_bounds_the_work_and_sigterm_lets_running_steps_end(production, folder):
    service = production("--max-runs=2")
    slow = service.client("slow")
    for id in "abcde":
        slow.start(id)
    eventually(lambda: len(list(folder.glob("entered-*"))) == 2)
    assert slow.status("e").positions == 0
    metrics = service.metrics()
    assert (metrics["wkflow_runs_active",], metrics["wkflow_runs_waiting",]) == (2, 3)

    service.process.send_signal(signal.SIGTERM)
    eventually(lambda: service.ask("/healthz").text == "stopping\n")
    slow.start("f")
    (folder / "released").touch()
    assert service.process.wait() == 0
    with Archive("runner.db") as archive:
        records = [[p.state for p in history.positions] for history in archive.histories()]
    assert records == [["done"], ["done"], [], [], [], []]

    slow = production("--max-runs=1").client("slow")
    assert {slow.wait(id).state for id in "abcdef"} == {"completed"}


def test_a_step_that_outlasts_the_stop_is_interrupted(production, folder):
    service = production("--stop-timeout-ms=10")
    service.client("slow").start("a")
    eventually(lambda: list(folder.glob("entered-*")))
    service.process.send_signal(signal.SIGTERM)
    assert service.process.wait() == 0
    assert "still running after 10 ms count as interrupted" in service.served.log.read_text()

    (folder / "released").touch()
    service = production()
    service.client("slow").wait("a")
    metrics = service.metrics()
    assert metrics["wkflow_step_attempts_total", "slow", "failed"] == 1
    assert metrics["wkflow_step_duration_seconds_count", "slow"] == 2


def test_health_fails_while_the_database_cannot_be_written(production):
    service = production()
    assert service.ask("/healthz").text == "ok\n"
    with contextlib.closing(sqlite3.connect("runner.db", isolation_level=None)) as db:
        [(table,)] = db.execute("SELECT name FROM sqlite_master WHERE name LIKE '%clock%'")
        db.execute(f"ALTER TABLE {table} RENAME TO away")
        eventually(lambda: service.ask("/healthz").status_code == 503)
        assert service.ask("/healthz").text == "the database cannot be written\n"
        db.execute(f"ALTER TABLE away RENAME TO {table}")
    eventually(lambda: service.ask("/healthz").status_code == 200)
    Path("runner.db").unlink()
    eventually(lambda: service.ask("/healthz").text == "the database has been deleted\n")
