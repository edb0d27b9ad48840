from itertools import pairwise

import pytest

from fake_runner.tests.flows import END_OF_TIME, T0
from wkflow import Status
from wkflow_runner.orders import Entry, Orders


@pytest.fixture
def orders():
    return Orders()


def test_an_approved_order_ships(serving, orders):
    runner, client = serving(orders)
    client.start("other")
    client.start("a", "item=lamp")
    assert client.status("a") == Status("waiting", T0 + 1_000, positions=2)
    runner.advance(1_000)
    assert client.status("a") == Status("waiting", T0 + 86_401_000, ["approved"], positions=3)
    client.send_event("a", "approved")
    assert client.status("a") == Status("completed", output=b"shipped lamp", positions=6)
    run_id = runner.history("w", "a").run_id
    assert orders.ledger.entries(run_id) == [
        Entry(f"{run_id}-0", "reserve:lamp", 1),
        Entry(f"{run_id}-3", "charge:lamp", 1),
        Entry(f"{run_id}-4", "notify:buyer", 1),
        Entry(f"{run_id}-5", "notify:warehouse", 1),
    ]


def test_an_order_that_is_not_approved_is_released(serving, orders):
    runner, client = serving(orders)
    client.start("a")
    runner.advance(86_401_000)
    error = "not approved in time: reserve:something#1 was released"
    assert client.status("a") == Status("failed", error=error, positions=4)
    assert [e.entry for e in orders.ledger.entries()] == ["reserve:something", "release:something"]


@pytest.mark.parametrize(
    ("input", "item", "cooloff_ms"),
    [
        (b" item=a=b ;item=c;cooloff_ms=5;cooloff_ms=6", "a=b", 5),
        (b"item = a;item;cooloff_ms= 5", "something", 1_000),
        (b"item=;cooloff_ms=+007", "", 7),
        (b"item=\xe2\x82\x1f;cooloff_ms=-1;cooloff_ms=5", "\ufffd\x1f", 1_000),
        (b"cooloff_ms=1_0", "something", 1_000),
        ("cooloff_ms=\u0663".encode(), "something", 1_000),
        (b"cooloff_ms=18446744073709551615", "something", END_OF_TIME - T0),
        (b"cooloff_ms=18446744073709551616", "something", 1_000),
    ],
)
def test_the_input(serving, orders, input, item, cooloff_ms):
    _, client = serving(orders)
    client.start("a", input)
    assert client.status("a").wake_at == T0 + cooloff_ms
    assert orders.ledger.entries()[0].entry == f"reserve:{item}"


def test_a_failing_ledger_is_retried_with_a_backoff_of_at_most_30_times_the_base(serving, orders):
    runner, client = serving(orders, max_attempts=8, backoff_base_ms=10)
    orders.ledger.fail("reserve", times=7)
    orders.ledger.fail("charge", times=None, error="card declined")
    client.start("a")
    times = [T0, *(runner.advance_to_next() for _ in range(7))]
    assert [b - a for a, b in pairwise(times)] == [10, 20, 40, 80, 160, 300, 300]
    client.send_event("a", "approved")
    error = runner.run_until_blocked("w", "a").error
    assert error == 'step "charge" failed after 8 attempts: card declined'
    assert [(e.entry, e.times) for e in orders.ledger.entries()] == [("reserve:something", 1)]
