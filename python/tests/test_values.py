"""A caller and a workflow exchange the same types."""

import array
import enum
from dataclasses import FrozenInstanceError, astuple, dataclass
from decimal import Decimal

import pydantic
import pytest

from python.tests.frames import field, frame
from wkflow import STATES, Answer, Client, Status
from wkflow_runner import Run, Runner, Workflow


@dataclass
class Order:
    item: str
    price: Decimal


class Approval(pydantic.BaseModel):
    by: str


@dataclass
class Receipt:
    total: Decimal
    approved_by: str


def order(wf: Run, order: Order) -> Receipt:
    approval = wf.wait_for_event("approved", returns=Approval)
    return Receipt(order.price * 2, approval.by)


def test_a_dataclass_and_a_model_go_in_and_a_dataclass_comes_out():
    with Runner({"orders": Workflow(order)}) as runner:
        orders = Client("orders", url=runner.serve().url)
        orders.start("a", Order("lamp", Decimal("0.10")))
        orders.send_event("a", "approved", Approval(by="é"))
        receipt = orders.result("a", returns=Receipt)
    assert repr(receipt) == repr(Receipt(Decimal("0.20"), "é"))


def test_an_output_that_does_not_fit_names_the_field(scripted):
    orders, _ = scripted(Answer(200, frame(b"completed", has_output=1, output=b'{"total":"1"}')))
    with pytest.raises(ValueError, match=r"^the output .*approved_by"):
        orders.result("a", returns=Receipt)


def test_progress_is_read_as_a_type_and_none_stays_none(scripted):
    orders, _ = scripted(Answer(200, bytes(12)), Answer(200, bytes(7) + b"\1" + field(b"[3]")))
    assert [orders.progress("a", returns=list[int]) for _ in range(2)] == [None, [3]]


@pytest.mark.parametrize(
    "body",
    [
        "ab",
        bytearray(b"ab"),
        memoryview(b"a-b-")[::2],
        array.array("B", b"ab"),
        enum.Enum("Words", {"AB": "ab"}, type=str).AB,
    ],
    ids=type,
)
def test_text_and_any_bytes_like_go_as_they_are(scripted, body):
    orders, script = scripted(Answer(200, frame()))
    orders.start("a", body)
    assert script.requests[0].body == b"ab"


def test_status_is_a_frozen_record():
    assert STATES == ("running", "waiting", "completed", "failed", "cancelled")
    assert [Status(state).is_finished for state in STATES] == [False, False, True, True, True]
    assert astuple(Status("running")) == ("running", None, [], None, None, 0)
    with pytest.raises(FrozenInstanceError):
        Status("running").state = "failed"
