import enum

import pytest

from python.tests.frames import frame
from python.tests.scripted import Script
from wkflow import Answer, WorkflowError

OK = Answer(200, frame())
LIMIT = 16_777_216
CLASS = "class must match [a-z][a-z0-9-]{0,63}"
LENGTH = "name must be 1 to 256 bytes"
CONTROL = "name must not contain / or control characters"


@pytest.mark.parametrize(
    ("class_name", "id", "shown", "problem"),
    [
        ("", "a", "/a", CLASS),
        ("Orders", "a", "Orders/a", CLASS),
        ("1st", "a", "1st/a", CLASS),
        ("orders\n", "a", "orders\ufffd/a", CLASS),
        ("a" * 65, "", "a" * 65 + "/", CLASS),
        ("orders", "", "orders/", LENGTH),
        ("orders", "é" * 128 + "x", "orders/" + "é" * 128 + "x", LENGTH),
        ("orders", "/" * 257, "orders/" + "/" * 257, LENGTH),
        ("orders1", "é" * 400, "orders1/" + "é" * 156, LENGTH),
        ("orders", "\0" * 200, "orders/" + "\ufffd" * 104, CONTROL),
        ("orders", "\ud800/", "orders/\ufffd\ufffd\ufffd/", "name must be UTF-8"),
        ("orders", ".", "orders/.", "name must not be . or .."),
        ("orders", "..", "orders/..", "name must not be . or .."),
        ("orders", "a/b", "orders/a/b", CONTROL),
        ("orders", "a\x1f", "orders/a\ufffd", CONTROL),
        ("orders", "a\x7f", "orders/a\ufffd", CONTROL),
        ("orders", "a\x9f", "orders/a\ufffd", CONTROL),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a1_to_a4_are_checked_in_order_before_sending(make_client, class_name, id, shown, problem):
    script = Script(OK)
    with pytest.raises(WorkflowError) as raised:
        make_client(class_name, transport=script).status(id)
    assert str(raised.value) == f"invalid address {shown}: invalid actor address: {problem}"
    assert (raised.value.kind, raised.value.undelivered) == ("call", True)
    assert script.requests == []


@pytest.mark.parametrize(
    "id", ["...", " a ", "A", "é" * 128, "e\u0301", "\xa0", "\ufeff"], ids=ascii
)
def test_a_valid_id_is_sent_unchanged(make_client, id):
    script = Script(OK)
    make_client("a" + "-9" * 31 + "z", transport=script).status(id)
    assert script.requests[0].address.split("/")[1] == id


def test_a_str_enum_is_sent_as_its_value(make_client):
    names = enum.Enum("Names", {"CLASS": "orders", "ID": "o-1"}, type=str)
    script = Script(OK)
    make_client(names.CLASS, transport=script).status(names.ID)
    assert script.requests[0].address == "orders/o-1"


def test_a5_allows_a_body_and_a_name_at_their_limits(scripted):
    orders, script = scripted(OK)
    orders.send_event("a", "n" * 31_727, bytes(LIMIT))
    assert len(script.requests[0].body) == LIMIT


@pytest.mark.parametrize(
    "operation",
    [
        lambda orders: orders.start("a", bytes(LIMIT + 1)),
        lambda orders: orders.send_event("a", "n", bytes(LIMIT + 1)),
        lambda orders: orders.send_event("a", "é" * 15_864),
    ],
)
def test_a5_refuses_one_byte_more(scripted, operation):
    orders, script = scripted(OK)
    with pytest.raises(WorkflowError, match=r"^call to orders/a: body too large$") as raised:
        operation(orders)
    assert raised.value.undelivered
    assert script.requests == []


def test_a5_comes_after_the_address(scripted):
    orders, _ = scripted(OK)
    with pytest.raises(WorkflowError, match=r"^invalid address"):
        orders.start("", bytes(LIMIT + 1))


def test_a5_holds_for_the_answer_of_any_transport(scripted):
    orders, _ = scripted(Answer(200, frame() + bytes(LIMIT)))
    with pytest.raises(WorkflowError, match="body too large") as raised:
        orders.status("a")
    assert not raised.value.undelivered
