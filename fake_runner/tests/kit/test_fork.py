import pytest

from fake_runner.tests.flows import Flaky, one_step, script
from wkflow_runner import ForkRefused, Runner, UnknownInstance
from wkflow_runner.orders import Orders


@pytest.fixture
def failed_order(serving):
    """An order that was approved, and whose charge ran out of attempts."""
    orders = Orders()
    runner, client = serving(orders)
    orders.ledger.fail("charge", times=5)
    client.start("a", "item=lamp")
    client.send_event("a", "approved", "boss")
    client.send_event("a", "unrelated")
    assert runner.run_until_blocked("w", "a").state == "failed"
    return runner, client, orders.ledger


@pytest.mark.parametrize("at", [1, 2, 3])
def test_a_fork_goes_on_from_a_position_and_leaves_the_original(failed_order, at):
    runner, _, ledger = failed_order
    original = runner.history("w", "a")
    fork = runner.fork("w", "a", "b", at=at, rerun=True)
    assert (fork.state, fork.positions) == ("running", at)
    assert (fork.forked_from, fork.forked_at) == ("a", at)
    assert runner.run_until_blocked("w", "b").output == b"shipped lamp"
    history = runner.history("w", "b")
    assert history.positions[:at] == original.positions[:at]
    assert history.events == original.events
    assert [e.key for e in ledger.entries()] == [
        f"{original.run_id}-0",
        *(f"{fork.run_id}-{n}" for n in (3, 4, 5)),
    ]
    assert runner.history("w", "a") == original


def test_steps_that_would_run_again_are_listed_and_need_rerun(failed_order):
    runner, _, _ = failed_order
    with pytest.raises(ForkRefused, match='new keys: 0 "reserve", 3 "charge"') as refused:
        runner.fork("w", "a", "b", at=0)
    assert refused.value.steps == ((0, "reserve"), (3, "charge"))
    assert runner.counts() == {"w": {"failed": 1}}


def test_a_copied_step_that_has_not_ended_needs_rerun_too(started):
    runner, client = started(one_step(Flaky(1)))
    client.cancel("a")
    with pytest.raises(ForkRefused, match='0 "only"'):
        runner.fork("w", "a", "b", at=1)


def test_a_second_fork_needs_rerun_until_the_id_is_a_new_run(started):
    runner, client = started(script("event:go", "step:charge"), retention_ms=100)
    client.cancel("a")
    runner.fork("w", "a", "b", at=0)
    with pytest.raises(ForkRefused, match="w/a was already forked as b"):
        runner.fork("w", "a", "c", at=0)
    with pytest.raises(TypeError, match="rerun must be bool"):
        runner.fork("w", "a", "c", at=0, rerun="no")
    runner.fork("w", "a", "c", at=0, rerun=True)

    runner.advance(100)
    client.start("a")
    client.cancel("a")
    assert runner.fork("w", "a", "d", at=0).forked_from == "a"


@pytest.mark.parametrize(
    ("id", "new_id", "at", "error", "text"),
    [
        ("open", "b", 0, ForkRefused, "w/open is waiting.*cancel it first"),
        ("a", "open", 0, ForkRefused, "w/open already exists"),
        ("a", "a", 0, ForkRefused, "w/a already exists"),
        ("a", "b", 5, ForkRefused, "its record ends at 4"),
        ("a", "b", -1, ValueError, "at must be 0 or more"),
        ("a", "..", 0, ValueError, "must not be . or .."),
        ("nope", "b", 0, UnknownInstance, "w/nope"),
    ],
)
def test_refusals(failed_order, id, new_id, at, error, text):
    runner, client, _ = failed_order
    client.start("open")
    before = runner.instances()
    with pytest.raises(error, match=text):
        runner.fork("w", id, new_id, at=at, rerun=True)
    assert runner.instances() == before


@pytest.mark.parametrize("served_at_the_fork", [False, True])
def test_a_fork_goes_on_with_todays_code(serving, tmp_path, served_at_the_fork):
    runner, client = serving(
        lambda wf, _: wf.step("a", dict)["bug"], db=tmp_path / "db", hold=False, retention_ms=2**50
    )
    client.start("a")
    assert runner.run_until_blocked("w", "a").state == "failed"
    runner.close()
    if not served_at_the_fork:
        with Runner({}, db=tmp_path / "db") as runner:
            runner.fork("w", "a", "b", at=1)
    runner, client = serving(script("step:a", "step:b"), db=tmp_path / "db", clock="real")
    if served_at_the_fork:
        runner.fork("w", "a", "b", at=1)
    assert client.result("b") == b"done"
    assert [p.value for p in runner.history("w", "b").positions] == [{}, "b"]
