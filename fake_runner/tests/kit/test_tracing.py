"""An instance is one trace, with one span for each attempt, sleep and wait."""

import asyncio
import subprocess
import sys
import time

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from wkflow_runner import Fail, Runner
from wkflow_runner._store.memory import MemoryStore

DAY_MS = 86_400_000


@pytest.fixture
def spans(monkeypatch):
    """A function that gives the spans that have ended, or those of one name."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)  # It can be set only once.
    return lambda name=None: [s for s in exporter.get_finished_spans() if name in (None, s.name)]


def names(spans):
    return [span.name for span in spans]


def traces(spans):
    return {f"{span.context.trace_id:032x}" for span in spans}


def own_span(name):
    return trace.get_tracer("test").start_as_current_span(name)


def order(wf, input):
    wf.step("charge", lambda: 1)
    wf.sleep("cool-off", DAY_MS)
    wf.wait_for_event("approved")
    if not input:
        wf.restart("again")


@pytest.mark.parametrize("strict", [False, True])
def test_one_trace_outlasts_the_process_and_a_restart(spans, tmp_path, strict):
    def runner():
        return Runner({"w": order}, db=tmp_path / "db", clock="manual", strict=strict)

    with runner() as first:
        first.client("w").start("a")
        first_run_id = first.history("w", "a").run_id
    for _ in range(2):
        with runner() as later:
            later.run_until_blocked("w", "a")
            later.client("w").send_event("a", "approved")
            later.advance(0)

    one_pass = ["step charge", "sleep cool-off", "wait approved"]
    assert names(spans()) == ["start w", *one_pass, "restart w", *one_pass, "end w"]
    assert traces(spans()) == {first_run_id}
    assert spans("end w")[0].attributes["wkflow.state"] == "completed"
    sleep = spans("sleep cool-off")[0]
    assert (sleep.end_time - sleep.start_time) / 1e6 == pytest.approx(DAY_MS, abs=10_000)
    assert sleep.end_time <= time.time_ns()


def test_each_attempt_has_a_span_with_its_error(spans, serving):
    runner, client = serving(lambda wf, _: wf.step("charge", lambda: "paid"))
    runner.mocks.fail_step("w", "charge", KeyError(42))
    runner.mocks.cut_step("w", "charge")
    client.start("a")
    runner.run_until_blocked("w", "a")

    failed, cut, done = spans("step charge")
    assert failed.events[0].attributes["exception.type"] == "KeyError"
    assert "did not finish" in cut.status.description
    assert [span.status.is_ok for span in (failed, cut, done)] == [False, False, True]
    assert dict(done.attributes) == {
        "wkflow.class": "w",
        "wkflow.id": "a",
        "wkflow.position": 0,
        "wkflow.attempt": 3,
        "wkflow.key": f"{runner.history('w', 'a').run_id}-0",
    }


def test_an_attempt_that_died_with_its_process_gets_its_span_later(
    spans, serving, started, tmp_path
):
    def interrupted():
        raise KeyboardInterrupt

    runner, _ = started(lambda wf, _: wf.step("charge", interrupted), db=tmp_path / "db")
    with pytest.raises(KeyboardInterrupt):
        runner.advance(0)
    runner.close()
    runner, _ = serving(lambda wf, _: wf.step("charge", lambda: "paid"), db=tmp_path / "db")
    runner.run_until_blocked("w", "a")
    assert [span.status.is_ok for span in spans("step charge")] == [False, True]


@pytest.mark.parametrize("clock", ["manual", "real"])
def test_a_span_in_a_step_is_a_child_of_its_attempt(spans, started, clock):
    def plain(name):
        with own_span(name):
            pass

    async def slow(name):
        await asyncio.sleep(0)
        plain(name)

    def workflow(wf, input):
        wf.step("a", lambda: plain("a0"))
        wf.step("b", lambda: slow("b1"))
        wf.map("c", plain, ["c3", "c4"])
        wf.map("d", slow, ["d6", "d7"])
        plain("outside")

    _, client = started(workflow, clock=clock)
    client.result("a")
    attempts = {span.context.span_id: span for span in spans()}
    for name in ("a0", "b1", "c3", "c4", "d6", "d7"):
        [span] = spans(name)
        assert attempts[span.parent.span_id].attributes["wkflow.position"] == int(name[1])
    assert spans("outside")[0].parent is None
    assert not trace.get_current_span().get_span_context().is_valid


@pytest.mark.parametrize("clock", ["manual", "real"])
def test_a_child_has_its_own_trace_linked_both_ways(spans, clock):
    classes = {"parent": lambda wf, _: wf.child("kid").result(), "kid": lambda wf, _: "done"}
    with Runner(classes, clock=clock) as runner:
        with own_span("request"):
            runner.client("parent").start("a")
        runner.client("parent").result("a")

    for from_name, to_name in [("request", "start parent"), ("child kid", "start kid")]:
        [starter], [start] = spans(from_name), spans(to_name)
        assert starter.context.trace_id != start.context.trace_id
        assert [link.context for link in starter.links] == [start.context]
        assert [link.context for link in start.links] == [starter.context]
    [wait], [end] = spans("wait children"), spans("end kid")
    assert end.links[0].context.trace_id == wait.context.trace_id


def test_a_cancel_ends_the_wait_and_the_undos_follow(spans, started):
    def workflow(wf, input):
        wf.step("charge", lambda: 1, undo=print)
        wf.wait_any(["yes", "no"])

    runner, client = started(workflow)
    client.cancel("a")
    runner.advance(0)
    assert names(spans()) == ["start w", "step charge", "wait yes, no", "end w", "undo charge"]
    assert spans("wait yes, no")[0].attributes["wkflow.state"] == "cancelled"


def test_a_crash_and_a_failure_are_errors(spans, started):
    errors = iter([KeyError(42), Fail("no stock")])

    def workflow(wf, input):
        raise next(errors)

    runner, _ = started(workflow)
    runner.advance(1_000)
    assert [(s.name, s.status.description) for s in spans()[1:]] == [
        ("crash w", "42"),
        ("end w", "no stock"),
    ]


def test_a_run_that_could_not_be_written_repeats_no_span(spans, started, monkeypatch):
    def open_full(store, row, run):
        class Full:
            def __getattr__(self, name):
                return getattr(journal, name)

            def put(self, index, position, failure=None):
                self.positions = [position]

            def close(self, standing, now):
                raise OSError("the disk is full")

        monkeypatch.setattr(MemoryStore, "open", really_open)
        journal = really_open(store, row, run)
        return Full()

    really_open = MemoryStore.open
    monkeypatch.setattr(MemoryStore, "open", open_full)
    runner, _ = started(lambda wf, _: wf.sleep("nap", 0))
    with pytest.raises(OSError, match="full"):
        runner.advance(0)
    runner.advance(60_000)
    assert names(spans()) == ["start w", "sleep nap", "end w"]


@pytest.mark.parametrize(
    ("prelude", "unwanted"),
    [("", "opentelemetry"), ("import opentelemetry.trace", "wkflow_runner._actors.spans")],
)
def test_nothing_is_loaded_until_a_provider_is_set(prelude, unwanted):
    program = f"""{prelude}
import sys
from wkflow_runner import Runner
with Runner({{"w": lambda wf, _: wf.step("a", lambda: "done")}}, clock="manual") as runner:
    runner.client("w").start("a")
    assert runner.client("w").result("a") == b"done"
assert {unwanted!r} not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
