import pytest

from fake_runner.tests.flows import END_OF_TIME, T0
from wkflow_runner.orders import Orders


@pytest.fixture
def orders():
    return Orders()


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
def test_the_input(started, orders, input, item, cooloff_ms):
    _, client = started(orders, input)
    assert client.status("a").wake_at == T0 + cooloff_ms
    assert orders.ledger.entries()[0].entry == f"reserve:{item}"
