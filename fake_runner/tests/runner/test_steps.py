"""Steps, beyond the cases for R6 to R9."""

import pytest

from fake_runner.tests.flows import Flaky, one_step
from wkflow import Status
from wkflow_runner import Fail


@pytest.mark.parametrize(
    ("returned", "given"),
    [
        (None, None),
        (b"", b""),
        (bytearray(b"\xff"), b"\xff"),
        ("12", "12"),
        ("", ""),
        ('a "b" \\ é', 'a "b" \\ é'),
        ("\ud800\0", "\ud800\0"),
        (2**70, 2**70),
        (0.1, 0.1),
        ((1, {"2": (True,)}), [1, {"2": [True]}]),
    ],
)
def test_r7_the_first_run_and_every_replay_get_the_same(
    serving, started, tmp_path, returned, given
):
    step, seen = Flaky(result=returned), []

    def workflow(wf, input):
        seen.append(wf.step("s", step))
        wf.sleep("one", 1)
        wf.sleep("two", 1)

    runner, _ = started(workflow, db=tmp_path / "db")
    runner.advance(1)
    runner.close()
    serving(workflow, db=tmp_path / "db")[0].advance(1)
    assert [repr(value) for value in seen] == [repr(given)] * 3
    assert step.calls == 1


def test_changing_a_result_cannot_change_the_record(started):
    def workflow(wf, input):
        items = wf.step("s", lambda: [1])
        items.append(2)
        wf.sleep("one", 1)
        wf.sleep("two", 1)
        return str(items)

    runner, _ = started(workflow)
    assert runner.run_until_blocked("w", "a").output == b"[1, 2]"


class Unprintable(Exception):
    def __str__(self):
        raise self.args[0]


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (KeyError(), "KeyError"),
        (Unprintable(ValueError), "Unprintable"),
        (Unprintable(SystemExit), "Unprintable"),
        (OSError("bad \udcff"), r"bad \udcff"),
        (SystemExit(3), "3"),
    ],
)
def test_a_steps_error_text(started, error, text):
    def step():
        raise error

    _, client = started(one_step(step), max_attempts=1)
    assert client.status("a").error == f'step "only" failed after 1 attempt: {text}'


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (set, "neither bytes nor JSON"),
        (lambda: [b"nested"], "neither bytes nor JSON"),
        (lambda: float("nan"), "neither bytes nor JSON"),
        (lambda: [{1: "a", "1": "b"}], "with its key 1 changed"),
        (lambda: {None: 1, "null": 2}, "with its key None changed"),
        (lambda: bytes(2**26 + 1), "the limit is 67108864"),
    ],
)
def test_a_result_that_cannot_be_recorded_fails_the_step_at_once(started, make, reason):
    _, client = started(one_step(make), hold=False)
    error = client.status("a").error
    assert error.startswith('step "only" failed after 1 attempts: its result cannot be recorded')
    assert reason in error


@pytest.mark.parametrize("method", ["step", "try_step"])
def test_fail_inside_a_step_fails_the_workflow_with_no_retry(started, method):
    def decline():
        raise Fail("declined")

    _, client = started(lambda wf, _: getattr(wf, method)("pay", decline) and "went on")
    assert client.status("a") == Status("failed", error="declined", positions=1)


def test_r8_ctrl_c_reaches_the_caller_and_cuts_the_attempt(started):
    def interrupted():
        raise KeyboardInterrupt

    runner, client = started(one_step(interrupted), max_attempts=2)
    with pytest.raises(KeyboardInterrupt):
        client.status("a")
    assert client.status("a") == Status("running", positions=1)
    with pytest.raises(KeyboardInterrupt):
        runner.advance(1_000)
    assert client.status("a") == Status("running", positions=1)
    runner.advance(2_000)
    assert client.status("a").error == (
        'step "only" failed after 2 attempts: the last attempt did not finish (trapped or cut)'
    )
