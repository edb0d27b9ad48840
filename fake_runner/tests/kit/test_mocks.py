import asyncio

import pytest

from fake_runner.tests.flows import T0, Flaky, one_step, script, waits
from wkflow import WorkflowError


def test_a_mocked_step_is_not_called_and_an_ids_own_mock_goes_first(serving):
    step = Flaky()
    runner, client = serving(one_step(step))
    general = runner.mocks.step("w", "only", "any", times=2)
    runner.mocks.step("w", "only", b"\xff", id="b")
    for id in "abcd":
        client.start(id)
    assert [client.result(id) for id in "abcd"] == [b"any", b"\xff", b"any", b"ok"]
    assert (general.matched, step.calls, runner.mocks.unmatched()) == (2, 1, [])


def test_a_step_fails_n_times_and_then_gives_its_mocked_result(serving):
    runner, client = serving(one_step(Flaky(99)))
    runner.mocks.step("w", "only", "mocked")
    runner.mocks.fail_step("w", "only", "down", times=2)
    runner.mocks.fail_step("w", "only", TimeoutError)
    client.start("a")
    assert runner.run_until_blocked("w", "a").output == b"mocked"
    [step] = runner.history("w", "a").positions
    assert [failure.error for failure in step.failures] == ["down", "down", "TimeoutError"]
    assert runner.now() == T0 + 7_000


def test_a_cut_waits_for_an_attempt_that_has_its_effect(serving):
    runner, client = serving(one_step(Flaky(1)), max_attempts=2)
    runner.mocks.cut_step("w", "only")
    client.start("a")
    assert runner.run_until_blocked("w", "a").error.endswith("did not finish (trapped or cut)")


@pytest.mark.parametrize("clock", ["manual", "real"])
@pytest.mark.parametrize("has_begun", [False, True])
def test_a_wait_is_forced_to_time_out(serving, clock, has_begun):
    runner, client = serving(lambda wf, _: repr(wf.wait_for_event("go")), clock=clock)
    for id in ["other", "a"] if has_begun else ["other"]:
        client.start(id)
        client.wait(id, event="go")
    runner.mocks.time_out("w", "go", id="a")
    client.start("a")
    assert client.result("a") == b"None"
    assert client.status("other").state == "waiting"


def test_the_reply_to_an_event_with_a_key_is_lost_too(serving):
    runner, client = serving(script("sleep:nap"))
    runner.mocks.lose_reply("w", "event")
    client.start("a")
    with pytest.raises(WorkflowError, match="a mock lost the reply"):
        client.send_event("a", "go", key="k")
    client.send_event("a", "go", key="k")
    assert len(runner.history("w", "a").events) == 1


def test_a_wait_outlasts_lost_replies_but_does_not_spin_on_endless_ones(started):
    runner, client = started(script())
    for result in (client.result, lambda id: asyncio.run(runner.async_client("w").result(id))):
        runner.mocks.lose_reply("w", "status", times=3)
        assert result("a") == b"done"
    runner.mocks.lose_reply("w", "status", times=None)
    with pytest.raises(WorkflowError, match="lost the reply"):
        client.wait("a", None)


def test_an_instance_that_is_away_neither_answers_nor_runs(started):
    runner, client = started(script("sleep:nap"))
    client.start("b")
    client.status("a")
    runner.mocks.take_away("w", "a", 15_000)
    runner.advance(14_999)
    for call in (client.wait, client.cancel):
        with pytest.raises(WorkflowError, match="took the instance away"):
            call("a")
    assert client.result("b") == b"done"
    runner.advance(1)
    assert client.result("a") == b"done"
    assert runner.history("w", "a").positions[0].ended_at == T0 + 15_000


def test_taking_an_instance_away_comes_after_the_work_that_is_due(started):
    runner, _ = started(waits)
    runner.mocks.take_away("w", "a", 1)
    assert runner.history("w", "a").instance.waiting_for == "go"


def test_counts_include_work_that_is_due(serving):
    runner, client = serving(script("step:charge"))
    mock = runner.mocks.step("w", "charge", 1)
    client.start("a")
    assert runner.mocks.unmatched() == []
    client.start("b")
    assert mock.matched == 2


def test_a_mock_that_never_matched_is_reported(serving):
    runner, client = serving(script("step:charge"))
    runner.mocks.step("w", "charge", 1)
    runner.mocks.fail_step("w", "chrage", id="a")
    client.start("a")
    client.result("a")
    [unmatched] = runner.mocks.unmatched()
    assert unmatched.description == 'a failure of step "chrage" of w/a'
    assert len(runner.mocks.all()) == 2
    runner.mocks.clear()
    assert runner.mocks.all() == []


@pytest.mark.parametrize(
    ("mock", "error", "text"),
    [
        (lambda m: m.step("nope", "s", 1), ValueError, "not served; the classes are: w"),
        (lambda m: m.step("w", "s", object()), ValueError, "result cannot be recorded"),
        (lambda m: m.cut_step("w", "s", id="a/b"), ValueError, "must not contain /"),
        (lambda m: m.cut_step("w", "s", times=0), ValueError, "times must be 1 or more"),
        (lambda m: m.fail_step("w", "s", 3), TypeError, "error must be str"),
        (lambda m: m.time_out("w", None), TypeError, "name must be str"),
        (lambda m: m.lose_reply("w", "send"), ValueError, "start, status, event, cancel"),
        (lambda m: m.take_away("w", "a", -1), ValueError, "must not be negative"),
    ],
)
def test_a_wrong_mock_is_refused(serving, mock, error, text):
    runner, _ = serving(waits)
    with pytest.raises(error, match=text):
        mock(runner.mocks)
    assert runner.mocks.all() == []
