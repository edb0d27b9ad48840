"""The keeper's lease, against workers that are slow, paused, cut off or of other code.

Each worker is real, but runs only when the test says so, and its calls can be interfered with.
"""

import pytest

from fake_runner.tests.flows import Flaky
from wkflow import CallError
from wkflow._core.address import Address
from wkflow_runner import Component, Config, Retry, Runner, Workflow, current
from wkflow_runner._host.clock import ManualClock
from wkflow_runner._runner.cluster import Cluster
from wkflow_runner._testing.workers import WorkerInProcess, keeper_env
from wkflow_runner._wasm.limits import Budget
from wkflow_runner._wasm.storage import Storage
from wkflow_runner._worker import keepers
from wkflow_runner._worker.worker import Worker

pytestmark = pytest.mark.release

URLS = "http://one.invalid, http://two.invalid"
LEASE_MS = 30_000


class Hand:
    """A worker that the test moves. ``around`` gets each request, and a function that sends it."""

    def __init__(self, runner, workflow):
        self.around = lambda request, send: send()
        self.questions = []
        self.clock = ManualClock(runner.now(), lambda now: None)
        self._runner = runner
        self._worker = Worker({"w": Workflow(workflow)}, self, Config(), {}, None, self.clock)
        self._worker.after_due_work(lambda: None)

    def call(self, request):
        self.questions.append(request.path.partition("?")[0].rpartition("/")[2])
        return self.around(request, lambda: self._runner.call(request))

    def run(self, id="a"):
        self._worker.wake(Address("w", id), 0)
        self._worker.after_due_work(lambda: None)


@pytest.fixture
def runner(keeper_wasm, monkeypatch):
    monkeypatch.setattr(keepers, "_FIRST_PAUSE_S", 0)
    keeper = Component(keeper_wasm, env={"WKFLOW_WORKER_URL": URLS, "WKFLOW_WORKER_TOKEN": "t"})
    with Runner({"w": keeper}, clock="manual") as runner:
        runner.mocks.http("w", "http://*", status=202)
        yield runner


@pytest.fixture
def client(runner):
    runner.client("w").start("a")
    return runner.client("w")


def steps(effects, *names, **during):
    def effect(name):
        effects.append(name)
        if current.attempt() == 1:
            during.get(name, str)()
        return f"{name}{current.attempt()}"

    return lambda wf, _: " ".join(wf.step(name, lambda n=name: effect(n)) for name in names)


def test_it_posts_only_the_address_to_each_worker_in_turn_until_one_claims(runner, client):
    counts = []
    for pause_ms in (0, 1_000, 2_000, 4_000, 8_000, 16_000):
        runner.advance(pause_ms)
        counts.append(len(posts := runner.outbound_requests()))
    assert counts == [1, 2, 3, 4, 5, 6]
    assert [post.url[7:10] for post in posts] in (["one", "two"] * 3, ["two", "one"] * 3)
    assert {(p.url[18:], p.body, dict(p.headers)["authorization"]) for p in posts} == {
        ("/wkflow/v1/due/w/a", b"", "Bearer t")
    }
    assert ["wkflow-queued" in dict(post.headers) for post in posts] == [0, 1, 1, 1, 1, 0]
    Hand(runner, steps([], "x")).run()
    runner.advance(60_000)
    assert (client.status("a").output, len(runner.outbound_requests())) == (b"x1", len(posts))


def test_the_status_says_when_no_worker_answers_and_that_costs_no_attempt(runner):
    runner.mocks.clear()
    runner.mocks.http("w", "http://*", error="connection-refused")
    client = runner.client("w")
    client.start("a")
    runner.advance(3_600_000)
    status = client.status("a")
    assert (status.state, status.error) == ("running", "no worker answers: connection refused")
    Hand(runner, steps([], "x")).run()
    assert (client.status("a").output, client.status("a").error) == (b"x1", None)


def test_a_clock_that_steps_back_stalls_no_run_that_was_due_or_posted(runner, client):
    client.start("b")  # By now "a" is posted.
    clock = runner.core.host.manual._clock
    clock._now -= 3_600_000
    runner.core.components.classes["w"].make_due("b", clock._now + 3_600_000)
    runner.advance(0)
    assert [post.url[-1] for post in runner.outbound_requests()] == ["a", "b"]
    for id in "ab":
        Hand(runner, steps([], "x")).run(id)
        assert client.status(id).output == b"x1"


def test_a_run_under_a_lease_is_not_lent_again(runner, client):
    effects = []
    second = Hand(runner, steps(effects, "x"))
    Hand(runner, steps(effects, "x", x=lambda: (runner.advance(LEASE_MS - 1), second.run()))).run()
    assert (effects, second.questions, client.status("a").output) == (["x"], ["claim"], b"x1")


def test_a_worker_that_lost_its_lease_commits_nothing_and_starts_no_step(runner, client):
    effects = []
    second = Hand(runner, steps(effects, "x", "y"))
    pause = lambda: (runner.advance(LEASE_MS), second.run())  # noqa: E731
    Hand(runner, steps(effects, "x", "y", x=pause)).run()
    assert (effects, client.status("a").output) == (["x", "x", "y"], b"x2 y1")


def test_a_worker_paused_past_its_lease_records_its_step_and_starts_no_other(runner, client):
    effects = []
    hand = Hand(
        runner, steps(effects, "x", "y", x=lambda: hand.clock.move_to(runner.advance(40_000)))
    )
    hand.run()
    assert (effects, client.status("a").state) == (["x"], "running")
    hand.run()
    assert (effects, client.status("a").output) == (["x", "y"], b"x1 y1")


def test_a_worker_paused_before_it_saw_its_commit_answered_starts_no_step(runner, client):
    effects = []
    hand = Hand(runner, steps(effects, "x"))

    def pause_after(request, send):
        answer = send()
        if "commit" in request.path:
            hand.clock.move_to(runner.advance(LEASE_MS + 1))
        return answer

    hand.around = pause_after
    hand.run()
    assert effects == []


def test_a_result_waits_out_a_failover(runner, client):
    effects, away_until = [], []
    hand = Hand(runner, steps(effects, "x", x=lambda: away_until.append(runner.now() + 36_000)))

    def unless_away(request, send):
        if away_until and runner.now() < away_until[0]:
            hand.clock.move_to(runner.advance(1_000))
            raise CallError("failed", "could not connect")
        return send()

    hand.around = unless_away
    hand.run()
    assert (effects, client.status("a").output) == (["x"], b"x1")


def test_a_lost_answer_doubles_nothing(runner, client):
    effects, lost = [], set()

    def workflow(wf, input):
        wf.try_step("fails", lambda: 1 / 0, retry=Retry(attempts=1))
        return steps(effects, "x", "y")(wf, input) + wf.wait_for_event("go").decode()

    def lose_each_once(request, send):
        answer = send()
        if request.body not in lost:
            lost.add(request.body)
            raise CallError("timeout")
        return answer

    hand = Hand(runner, workflow)
    hand.around = lose_each_once
    client.send_event("a", "go", "!")
    hand.run()
    assert (effects, client.status("a").output) == (["x", "y"], b"x1 y1!")
    assert len(runner.history("w", "a").positions[0].failures) == 1


def test_a_commit_that_comes_again_renews_the_lease_that_its_step_counts_on(runner, client):
    effects = []
    second = Hand(runner, steps(effects, "x"))
    hand = Hand(runner, steps(effects, "x", x=lambda: (runner.advance(2_000), second.run())))

    def time_out_once(request, send):
        answer = send()
        if hand.questions == ["claim", "commit"]:
            hand.clock.move_to(runner.advance(LEASE_MS - 1))
            raise CallError("timeout")
        return answer

    hand.around = time_out_once
    hand.run()
    assert (effects, client.status("a").output) == (["x"], b"x1")


def test_a_claim_that_arrives_again_late_does_not_give_the_run_back(runner, client):
    effects, sends = [], []

    def workflow(wf, input):
        return steps(effects, "x", x=overtake)(wf, input) + wf.wait_for_event("go").decode()

    def overtake():
        runner.advance(LEASE_MS)
        Hand(runner, workflow).run()
        client.send_event("a", "go", "!")
        sends[0]()

    hand = Hand(runner, workflow)
    hand.around = lambda request, send: sends.append(send) or send()
    hand.run()
    assert runner.history("w", "a").positions[0].value == "x2"


@pytest.mark.parametrize("arrives", ["before the parent ends", "afterwards"])
def test_a_child_whose_start_a_cancel_overtook_is_cancelled(runner, client, arrives):
    def workflow(wf, input):
        wf.wait_for_event("never") if input else wf.child("w", "leaf", id="child").result()

    def overtake(request, send):
        if hand.questions[-1] != "call":
            return send()
        client.cancel("a")
        runner.advance(LEASE_MS)
        if arrives == "before the parent ends":
            send()
        Hand(runner, workflow).run()
        return send()

    hand = Hand(runner, workflow)
    hand.around = overtake
    hand.run()
    assert client.status("child").state == "cancelled"


def test_calls_are_answered_during_a_step_and_a_cancel_stops_the_next(runner, client):
    seen, undone = [], []

    def meanwhile():
        seen.extend([client.status("a").positions, client.progress("a"), client.cancel("a").state])
        return "done"

    def workflow(wf, input):
        wf.set_progress("begun")
        wf.step("x", meanwhile, undo=undone.append)
        wf.step("y", lambda: seen.append("y"))

    hand = Hand(runner, workflow)
    hand.run()
    hand.run()
    assert (seen, undone) == ([1, b"begun", "cancelled"], ["done"])


def test_an_event_that_comes_as_the_run_ends_wakes_it_again(runner, client):
    hand = Hand(runner, lambda wf, _: wf.wait_for_event("go"))

    def just_before(request, send):
        if "commit" in request.path and hand.questions.count("commit") == 1:
            client.send_event("a", "go", "late")
        return send()

    hand.around = just_before
    hand.run()
    hand.run()
    assert client.status("a").output == b"late"


def test_code_that_does_not_fit_holds_the_instance_until_code_that_does(runner, client):
    effects = []

    def old(wf, input):
        wf.step("x", lambda: effects.append("x"))
        return wf.wait_for_event("go")

    Hand(runner, old).run()
    client.send_event("a", "go", "kept")
    Hand(runner, steps(effects, "other")).run()
    assert client.status("a").is_held
    runner.advance(1_000)
    Hand(runner, old).run()
    assert (effects, client.status("a").output) == (["x"], b"kept")


def test_an_operator_lists_reads_resumes_and_deletes(runner, client):
    def in_trouble():
        return [(one.id, one.state) for one in cluster.catalog.instances().instances]

    cluster, bank = Cluster("", runner, ["w"]), Flaky(failures=1)
    Hand(runner, lambda wf, _: {}["sku"]).run()
    assert in_trouble() == [("a", "waiting")]
    worker = Hand(runner, lambda wf, _: wf.step("charge", bank, retry=Retry(attempts=1)))
    for listed in ([("a", "failed")], []):
        runner.resume("w", "a")
        worker.run()
        assert in_trouble() == listed
    assert cluster.catalog.history("w", "a").output == b"ok"
    runner.delete("w", "a")
    assert client.start("a").state == "running"


def test_a_step_costs_one_call_and_one_durable_write_and_moves_no_alarm(runner, monkeypatch):
    counted = []
    for name in ("flush", "_put_row"):
        real = getattr(Storage, name)
        count = lambda *given, name=name, real=real: counted.append(name) or real(*given)  # noqa: E731
        monkeypatch.setattr(Storage, name, count)

    def cost(count):
        counted.clear()
        runner.client("w").start(str(count))
        hand = Hand(runner, steps([], *"x" * count))
        hand.run(str(count))
        return len(hand.questions), counted.count("flush"), counted.count("_put_row")

    (calls, writes, moves), longer = cost(1), cost(21)
    assert moves > 0
    assert longer == (calls + 20, writes + 20, moves)


def test_long_records_and_large_values_cross_in_parts(runner):
    large, text = bytes(range(256)) * 60_000, "é" * 600_000
    runner.core.components.classes["w"].budget = Budget(wall_s=600)  # The machine may be busy.

    def workflow(wf, input):
        total = sum(wf.step("s", lambda n=n: n) for n in range(250))
        results = wf.step("large", lambda: input), wf.step("text", lambda: text)
        wf.sleep("so that it is all read back", 1)
        assert (total, results, wf.wait_for_event("go")) == (31_125, (large, text), large)
        return large

    client, hand = runner.client("w"), Hand(runner, workflow)
    client.start("a", large)
    client.send_event("a", "go", large)
    hand.run()
    runner.advance(1)
    hand.run()
    assert client.status("a").output == large


def test_any_number_of_changes_or_names_fits_a_keepers_cpu_time(runner, client):
    def workflow(wf, input):
        for _ in range(2_000):
            wf.sleep("no step comes between", 0)
        return wf.wait_any([f"name {n}" for n in range(5_000)]).name

    def give_up_at_once(request, send):
        try:
            return send()
        except CallError as error:
            raise CallError("failed", error.detail, transient=False) from None

    for number in range(20):  # More than a keeper has in its memory.
        client.send_event("a", f"name {4_999 - number}")
    hand = Hand(runner, workflow)
    hand.around = give_up_at_once
    hand.run()
    assert client.status("a").output == b"name 4999"


def test_children_and_calls_go_through_the_keepers_class(keeper_wasm):
    def parent(wf, input):
        state = wf.step("ask", lambda: current.client("plain").start("p").state)
        return input or state.encode() + wf.child("w", "leaf").result()

    classes = {"w": Component(keeper_wasm, env=keeper_env()), "plain": lambda wf, _: None}
    with Runner(classes, clock="manual") as runner:
        WorkerInProcess(runner, {"w": Workflow(parent)}, Config())
        runner.client("w").start("a")
        assert runner.client("w").result("a") == b"runningleaf"
