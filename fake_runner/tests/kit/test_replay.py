import pytest

from fake_runner.tests.flows import Flaky, one_step, script
from wkflow_runner import Fail, check_replay

OLD = ("step:a", "step:b", "sleep:nap", "event:go")


@pytest.fixture
def record(started):
    def make(workflow, then="advance", **settings):
        runner, client = started(workflow, **settings)
        runner.run_until_blocked("w", "a")
        if then == "cancel":
            client.cancel("a")
        elif then == "advance":
            runner.advance(10_000)
        return runner.history("w", "a")

    return make


@pytest.mark.parametrize("then", ["stay", "cancel", "advance"])
@pytest.mark.parametrize(
    ("calls", "problem", "position", "text"),
    [
        (OLD, None, None, "safe"),
        ((*OLD, "step:new"), None, None, "safe"),
        (("step:a", "step:c"), "renamed", 1, 'position 1 was step "b", now step "c"'),
        (("step:b", "step:a"), "reordered", 0, 'now step "b", which was position 1'),
        (("step:a", "sleep:b"), "kind", 1, 'position 1 was step "b", now sleep "b"'),
        ((*OLD[:3], "event:went"), "renamed", 3, 'now event "went"'),
        (OLD[:3], "ends-early", 3, 'ends before position 3, which was event "go"'),
    ],
)
def test_the_first_position_that_differs_is_named(record, then, calls, problem, position, text):
    verdict = check_replay(script(*calls), record(script(*OLD), then))
    assert (verdict.safe, verdict.problem, verdict.position) == (problem is None, problem, position)
    assert text in str(verdict) and bool(verdict) == verdict.safe


def fails(message):
    def workflow(wf, input):
        raise Fail(message)

    return workflow


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        (script(output=""), script(output="\x1b"), 'returns "", but the code returns "\\x1b"'),
        (script(), fails("no"), 'returns "done", but the code fails with "no"'),
        (fails("no"), script(), 'fails with "no", but the code returns "done"'),
        (fails("no"), fails("never"), 'but the code fails with "never"'),
    ],
)
def test_another_outcome_for_a_finished_instance(record, old, new, text):
    history = record(old)
    assert check_replay(old, history).safe
    assert check_replay(new, history).problem == "outcome"
    assert text in str(check_replay(new, history))


def test_long_outputs_are_shown_where_they_differ(record):
    old, new = (script(output=f"{'x' * 500}{word}{'y' * 500}") for word in ("OLD", "NEW"))
    message = check_replay(new, record(old)).message
    assert message.index("xOLDy") < message.index("xNEWy")


def test_wrong_arguments_are_named(record):
    history = record(script())
    with pytest.raises(TypeError, match="must be a function, not History"):
        check_replay(history, script())
    with pytest.raises(TypeError, match="must be one History, not list"):
        check_replay(script(), [history])


def test_code_that_raises_on_an_old_result(record):
    verdict = check_replay(lambda wf, _: wf.step("a", dict)["total"], record(script(*OLD)))
    assert (verdict.problem, verdict.position) == ("raises", 1)
    assert "TypeError" in verdict.message


def test_no_step_runs_not_even_a_pending_one(started):
    step = Flaky(1)
    runner, _ = started(one_step(step))
    history = runner.history("w", "a")
    assert check_replay(one_step(step), history).safe
    assert (step.calls, runner.history("w", "a")) == (1, history)


def test_a_step_that_ran_out_of_attempts_replays_the_same(record):
    workflow = one_step(Flaky(99))
    assert check_replay(workflow, record(workflow)).safe


@pytest.mark.parametrize("advance", [0, 10**7])
def test_an_instance_that_a_bug_hit_blocks_neither_the_same_code_nor_its_fix(started, advance):
    def buggy(wf, input):
        return wf.step("a", dict)["total"]

    runner, _ = started(buggy)
    runner.advance(advance)
    history = runner.history("w", "a")
    assert check_replay(buggy, history).safe
    assert check_replay(script("step:a"), history).safe
