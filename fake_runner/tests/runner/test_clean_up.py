"""``except``, ``finally`` and ``with`` do in a workflow what they do elsewhere."""

import contextlib
from datetime import timedelta

import pytest

from fake_runner.tests.flows import Flaky
from wkflow_runner import Fail, ForkRefused, Retry, Step, StepFailed, check_replay, current

HOUR = 3_600_000


class Effects(list):
    def step(self, wf, name, **options):
        return wf.step(name, lambda: self.append(name), **options)

    def undo(self, _):
        self.append("undo")


def fail():
    raise Fail("no")


def with_finally(wf, done, body):
    try:
        return body()
    finally:
        wf.sleep("settle", 10)
        done.step(wf, "unlock")


def with_generator(wf, done, body):
    @contextlib.contextmanager
    def lock():
        try:
            yield
        finally:
            wf.sleep_until("settle", wf.now() + timedelta(milliseconds=10))
            done.step(wf, "unlock")

    with lock():
        return body()


def with_class(wf, done, body):
    class Lock(contextlib.AbstractContextManager):
        def __exit__(self, *exc_info):
            wf.sleep_until("settle", wf.now() + timedelta(milliseconds=10))
            done.step(wf, "unlock")

    with Lock():
        return body()


def with_stack(wf, done, body):
    with contextlib.ExitStack() as stack:
        stack.callback(done.step, wf, "unlock")
        stack.callback(wf.sleep, "settle", 10)
        return body()


FORMS = pytest.mark.parametrize("form", [with_finally, with_generator, with_class, with_stack])


def locked(form, done, body):
    def workflow(wf, _):
        done.step(wf, "lock", undo=done.undo)
        form(wf, done, lambda: body(wf))
        done.step(wf, "after")

    return workflow


@pytest.mark.parametrize(
    ("function", "caught"),
    [
        (Flaky(99), 'step "charge" failed after 2 attempts: boom'),
        (fail, "no"),
    ],
)
def test_a_failed_step_can_be_caught_and_is_the_same_on_every_replay(running, function, caught):
    seen = []

    def workflow(wf, _):
        try:
            wf.step("charge", function, retry=Retry(attempts=2))
        except Exception as error:
            seen.append((type(error), str(error), error.step, error.attempts, error.error_type))
        wf.sleep("replay", 1)

    runner, _ = running(workflow, strict=True)
    assert runner.run_until_blocked("w", "a").state == "completed"
    [(kind, text, *fields)] = set(seen)
    assert (kind, text[: len(caught)]) == (StepFailed, caught)
    assert fields == (["charge", 1, "Fail"] if function is fail else ["charge", 2, "OSError"])


@FORMS
@pytest.mark.parametrize("how", ["completed", "failed", "cancelled"])
def test_clean_up_runs_once_before_the_undos_and_may_sleep_and_retry(running, form, how):
    done = Effects()
    workflow = locked(form, done, lambda wf: wf.wait_for_event("go") and fail())
    runner, client = running(workflow, strict=how != "cancelled")
    runner.mocks.fail_step("w", "unlock", times=2)
    runner.advance(HOUR)
    assert done == ["lock"]
    if how == "cancelled":
        client.cancel("a")
    else:
        client.send_event("a", "go", "fail" if how == "failed" else "")
    status = runner.run_until_blocked("w", "a")
    assert (status.state, status.error) == (how, "no" if how == "failed" else None)
    assert done == ["lock", "unlock", "after" if how == "completed" else "undo"]
    assert check_replay(workflow, runner.history("w", "a")).safe


@FORMS
@pytest.mark.parametrize("body", [lambda wf: None, lambda wf: fail()])
@pytest.mark.parametrize("after_ms", [0, 10])
def test_a_cancel_does_not_cut_short_a_clean_up_that_has_begun(running, form, body, after_ms):
    done = Effects()
    runner, client = running(locked(form, done, lambda wf: wf.sleep("work", 1) or body(wf)))
    runner.mocks.fail_step("w", "unlock")
    runner.advance(1 + after_ms)
    client.cancel("a")
    runner.advance(HOUR)
    assert (client.status("a").state, done) == ("cancelled", ["lock", "unlock", "undo"])


@FORMS
def test_a_cancel_during_the_last_step_of_the_block_still_cleans_up(started, gate, form):
    done = Effects()
    runner, client = started(locked(form, done, lambda wf: wf.step("work", gate)), clock="real")
    gate.await_entry()
    assert client.cancel("a").state == "cancelled"
    gate.open()
    while runner.history("w", "a").instance.undoing:
        pass
    assert done == ["lock", "unlock", "undo"]


def test_nothing_but_clean_up_goes_on_after_a_cancel(running):
    done = Effects()

    def workflow(wf, _):
        with contextlib.suppress(BaseException):
            try:
                wf.step("card", fail)
            except StepFailed:
                while wf.wait_for_event("card", HOUR) is None:
                    done.step(wf, "remind")
            finally:
                done.step(wf, "unlock")
        done.step(wf, "charge")

    runner, client = running(workflow)
    client.cancel("a")
    runner.advance(2 * HOUR)
    assert (done, runner.history("w", "a").instance.undoing) == (["unlock"], False)
    with pytest.raises(ForkRefused, match="cleaned up after its cancel: fork at 2 or before"):
        runner.fork("w", "a", "b", at=3, rerun=True)


@pytest.mark.parametrize(
    ("clean_up", "error"),
    [
        (lambda wf: wf.step("unlock", fail), "its clean-up failed: no"),
        (lambda wf: wf.wait_for_event("ack"), 'its clean-up was cut short at the wait for "ack"'),
        (lambda wf: wf.wait_for_event("ack", 10), None),
        (lambda wf: wf.child("napper").result(), None),
    ],
)
def test_a_cancelled_instance_tells_what_its_clean_up_could_not_do(running, clean_up, error):
    done = Effects()

    def workflow(wf, _):
        done.step(wf, "lock", undo=done.undo)
        try:
            wf.wait_for_event("go")
        finally:
            clean_up(wf)

    runner, client = running(workflow, others={"napper": lambda wf, _: wf.sleep("nap", 5)})
    client.cancel("a")
    runner.advance(HOUR)
    assert (client.status("a").error, done) == (error, ["lock", "undo"])


def test_a_clean_up_that_began_before_the_cancel_tells_of_its_failure_too(running):
    def workflow(wf, _):
        try:
            wf.step("work", int)
        finally:
            wf.step("unlock", lambda: 1 / 0, retry=Retry(attempts=2))

    runner, client = running(workflow)
    client.cancel("a")
    runner.advance(HOUR)
    assert client.status("a").error == 'step "unlock" failed after 2 attempts: division by zero'


def test_a_bad_deploy_loses_no_clean_up_that_began_before_the_cancel(running):
    done, options = Effects(), {"misspelt": 1}

    def workflow(wf, _):
        try:
            wf.step("work", int)
        finally:
            wf.sleep("settle", 10)
            done.step(wf, "unlock", **options)

    runner, client = running(workflow)
    client.cancel("a")
    assert runner.run_until_blocked("w", "a").is_held
    options.clear()
    runner.advance(HOUR)
    assert (client.status("a").error, done) == (None, ["unlock"])


def test_a_patch_that_is_first_reached_after_a_cancel_is_the_same_on_replay(running):
    done, deployed = Effects(), []

    def workflow(wf, _):
        try:
            if not deployed:
                raise KeyError
            wf.patched("new")
            with_finally(wf, done, lambda: done.step(wf, "work"))
        finally:
            wf.sleep("last", 1)

    runner, client = running(workflow)
    assert client.status("a").is_held
    deployed.append(client.cancel("a"))
    runner.advance(HOUR)
    assert (client.status("a").error, done) == (None, ["unlock"])


@FORMS
@pytest.mark.parametrize("is_in_a_handler", [False, True])
def test_a_bug_holds_the_instance_without_cleaning_up_so_that_mended_code_fits(
    running, form, is_in_a_handler
):
    done, bugs = Effects(), [1, 2]

    def body(wf):
        if bugs and not is_in_a_handler:
            raise KeyError(bugs.pop())
        try:
            wf.step("card", fail)
        except StepFailed:
            done.step(wf, {}[bugs.pop()] if bugs else "work")

    runner, client = running(locked(form, done, body))
    assert (client.status("a").is_held, done) == (True, ["lock"])
    runner.advance(HOUR)
    assert (client.status("a").state, done) == ("completed", ["lock", "work", "unlock", "after"])


@FORMS
def test_an_exception_that_is_caught_further_out_cleans_up_on_its_way(running, form):
    done = Effects()

    def workflow(wf, _):
        try:
            form(wf, done, lambda: {}["x"])
        except KeyError:
            form(wf, done, lambda: done.step(wf, "instead"))

    runner, _ = running(workflow, strict=True)
    assert runner.run_until_blocked("w", "a").state == "completed"
    assert done == ["unlock", "instead", "unlock"]


def test_an_exception_that_a_clean_up_catches_itself_is_no_bug(running):
    done = Effects()

    def workflow(wf, _):
        try:
            fail()
        finally:
            try:
                raise KeyError
            except KeyError:
                done.step(wf, "unlock")

    assert (running(workflow)[1].status("a").error, done) == ("no", ["unlock"])


def test_an_exit_may_clean_up_and_then_suppress_the_exception(running):
    done = Effects()

    def workflow(wf, _):
        class Forgiving(contextlib.AbstractContextManager):
            def __exit__(self, kind, *_):
                done.step(wf, "unlock")
                return kind is KeyError

        with Forgiving():
            raise KeyError

    assert (running(workflow)[1].status("a").state, done) == ("completed", ["unlock"])


@FORMS
def test_a_restart_cleans_up_first(running, form):
    done = Effects()
    runner, _ = running(lambda wf, again: again or form(wf, done, lambda: wf.restart("again")))
    assert (runner.run_until_blocked("w", "a").output, done) == (b"again", ["unlock"])


@pytest.mark.parametrize("group", ["map", "gather"])
@pytest.mark.parametrize("how", ["caught", "cancelled"])
def test_what_follows_unfinished_steps_side_by_side_replays(running, group, how):
    done = Effects()

    def item(n):
        if n == 1 and current.attempt() == 2:
            fail()
        return 1 / (n == 0)

    def workflow(wf, _):
        try:
            if group == "map":
                wf.map("m", item, range(3), concurrency=1, undo=done.undo)
            else:
                wf.gather(Step("a", lambda: item(0), undo=done.undo), Step("b", lambda: item(1)))
        finally:
            wf.sleep("settle", HOUR)
            done.step(wf, "unlock")

    runner, client = running(workflow)
    if how == "cancelled":
        client.cancel("a")
    assert not runner.run_until_blocked("w", "a").is_held
    assert done == ["unlock", "undo"]
    assert check_replay(workflow, runner.history("w", "a")).safe
