"""`wf.map`: many steps, side by side."""

import asyncio
import threading
from collections import Counter
from decimal import Decimal

import pytest

from fake_runner.tests.flows import T0, Flaky
from wkflow_runner import Fail, History, Retry, Step, check_replay, current


def joined(function, count, **options):
    return lambda wf, _: ",".join(map(str, wf.map("m", function, range(count), **options)))


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("strict", [False, True])
def test_results_keep_the_order_and_each_item_has_its_own_attempts_and_key(
    running, concurrency, strict
):
    calls = []

    def square(n):
        calls.append((n, current.key().partition("-")[2]))
        if n % 2 and current.attempt() == 1:
            raise OSError("again")
        return n * n

    runner, client = running(joined(square, 5, concurrency=concurrency), strict=strict)
    assert (client.status("a").state, client.status("a").wake_at) == ("waiting", T0 + 1_000)
    history = runner.history("w", "a")
    assert 'map "m": 3 of 5 done' in history.describe()
    assert History.from_json(history.to_json()) == history
    assert runner.run_until_blocked("w", "a").output == b"0,1,4,9,16"
    assert Counter(calls) == {(n, str(n + 1)): 1 + n % 2 for n in range(5)}


def test_no_items_give_no_results(running):
    assert running(joined(int, 0))[1].result("a") == b""


def test_plain_items_overlap_up_to_the_concurrency(running):
    together, under_way, most = threading.Barrier(4), set(), []

    def item(n):
        under_way.add(n)
        together.wait(60)
        most.append(len(under_way))
        together.wait(60)
        under_way.remove(n)
        return n

    _, client = running(joined(item, 8, concurrency=4), max_attempts=1)
    assert (client.result("a"), max(most)) == (b"0,1,2,3,4,5,6,7", 4)


def test_async_items_overlap_on_one_loop_and_each_result_is_recorded_as_it_comes(running):
    last_has_ended = asyncio.Event()

    async def item(n):
        if n == 2:
            last_has_ended.set()
            return "last"
        await last_has_ended.wait()
        return runner.history("w", "a").positions[3].value

    runner, client = running(joined(item, 3))
    assert client.result("a") == b"last,last,last"


def test_a_crash_repeats_only_the_item_in_flight(running):
    calls = []
    runner, _ = running(joined(lambda n: calls.append(n) or n, 4, concurrency=1))
    runner.mocks.cut_step("w", "m[2]")
    assert runner.run_until_blocked("w", "a").output == b"0,1,2,3"
    # The next item waits for the backoff too, as it does for a component's watchdog.
    assert calls == [0, 1, 2, 2, 3]


def test_a_failed_item_lets_those_under_way_end_begins_no_other_and_undoes_the_finished(running):
    undone, third_has_begun, first_failed = [], asyncio.Event(), asyncio.Event()

    async def item(n):
        if n == 0:
            await third_has_begun.wait()
            first_failed.set()
            raise KeyError("sold out")
        if n == 2:
            third_has_begun.set()
        await first_failed.wait()
        return n

    workflow = joined(item, 10, concurrency=3, retry=Retry(attempts=1), undo=undone.append)
    runner, client = running(workflow)
    failure = client.status("a").error.partition("; ")[0]
    assert failure == "item 0 of map \"m\" failed after 1 attempt: 'sold out'"
    assert undone == [2, 1]
    assert check_replay(workflow, runner.history("w", "a")).safe


def test_an_item_can_raise_anything(running):
    def stop():
        raise StopIteration

    runner, _ = running(lambda wf, _: wf.map("m", lambda f: f(), [stop, lambda: exit(3)]))
    types = [position.error_type for position in runner.history("w", "a").positions[1:]]
    assert types in (["StopIteration", "SystemExit"], ["RuntimeError", "SystemExit"])


def test_mocks_name_all_items_or_one(running):
    runner, _ = running(lambda wf, _: wf.sleep("s", 1) or joined(str, 3)(wf, _))
    runner.mocks.step("w", "m", "all")
    runner.mocks.step("w", "m[1]", "one")
    assert runner.run_until_blocked("w", "a").output == b"all,one,all"


def test_another_number_of_items_is_a_change_of_the_code(running):
    counts = [3, 2]
    runner, _ = running(lambda wf, _: joined(str, counts.pop())(wf, _) and wf.sleep("s", 1))
    assert not check_replay(joined(str, 3), runner.history("w", "a")).safe
    assert runner.run_until_blocked("w", "a").error.endswith(
        'position 0 was map "m" of 2 items, now map "m" of 3 items'
    )


@pytest.mark.parametrize("strict", [False, True])
def test_try_map_gives_a_result_for_each_item_and_undoes_those_that_have_one(running, strict):
    seen, undone = [], []

    def workflow(wf, _):
        tried = wf.try_map("m", lambda n: 6 // n, [2, 0, 3], concurrency=1, undo=undone.append)
        seen[:] = [(one.ok, one.value, one.error_type, one.attempts) for one in tried]
        raise Fail("no")

    runner, _ = running(workflow, max_attempts=2, strict=strict)
    error = runner.run_until_blocked("w", "a").error
    assert error == 'no; item 1 of map "m" may have had its effect, and was not undone'
    assert seen == [(True, 3, None, 1), (False, None, "ZeroDivisionError", 2), (True, 2, None, 1)]
    assert undone == [2, 3]


def test_gathered_steps_overlap_and_each_has_its_own_name_options_and_mocks(running):
    together, flaky = threading.Barrier(2), Flaky(1)

    def meet(result):
        together.wait(60)
        return result

    def workflow(wf, _):
        wf.sleep("for the mocks", 1)
        return repr(
            wf.gather(
                Step("a", lambda: meet(Decimal(1)), returns=Decimal),
                Step("b", lambda: meet("b")),
                Step("c", flaky, retry=Retry(base=5)),
                Step("d", pytest.fail),
            )
        )

    runner, _ = running(workflow)
    runner.mocks.step("w", "d", 4)
    assert runner.run_until_blocked("w", "a").output == b"(Decimal('1'), 'b', 'ok', 4)"
    history = runner.history("w", "a")
    assert ([p.name for p in history.positions[1:]], runner.now()) == (list("abcd"), T0 + 6)
    assert History.from_json(history.to_json()) == history


@pytest.mark.parametrize("strict", [False, True])
def test_a_gathered_step_that_fails_has_the_others_undone(running, strict):
    undone = []
    steps = [Step("a", lambda: 1, undo=undone.append), Step("b", Flaky(9))]
    runner, _ = running(lambda wf, _: wf.gather(*steps), max_attempts=2, strict=strict)
    assert runner.run_until_blocked("w", "a").error == 'step "b" failed after 2 attempts: boom 2'
    assert undone == [1]


@pytest.mark.parametrize("group", ["map", "gather"])
def test_resume_gives_new_attempts_to_each_that_ran_out_and_repeats_no_other(running, group):
    steps = [Flaky(3), Flaky(), Flaky(2)]

    def workflow(wf, _):
        if group == "map":
            return wf.map("m", lambda step: step(), steps)
        return wf.gather(*(Step("s", step) for step in steps))

    runner, _ = running(workflow, max_attempts=2)
    assert runner.run_until_blocked("w", "a").state == "failed"
    runner.resume("w", "a")
    assert runner.run_until_blocked("w", "a").output == b'["ok","ok","ok"]'
    assert [step.calls for step in steps] == [4, 1, 3]
