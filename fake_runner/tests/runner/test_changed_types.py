"""Inputs and outputs by their annotations, and types that change under a record."""

import dataclasses
import enum
import json
from decimal import Decimal
from typing import Any

import pytest

from fake_runner.tests.runner.test_typed_data import Unrecordable
from wkflow_runner import History, Runner, Workflow, check_replay


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Bill:
    discount: int = 0


@dataclasses.dataclass
class Renamed:
    rebate: int = 0


@dataclasses.dataclass
class Longer(Bill):
    note: str = ""


SENT = '{"discount": 30, "never_read": {"a": 1}}'


def billing(source, kind):
    def workflow(wf, input: kind if source == "input" else bytes):
        if source == "result":
            wf.step("bill", lambda: Bill(30), returns=kind)
        elif source == "payload":
            wf.wait_for_event("bill", returns=kind)
        elif source == "any":
            wf.wait_any(["bill"], returns=kind)
        elif source == "child":
            child = wf.child("echo", SENT)
            child.result(returns=kind)
            child.result(returns=Renamed)  # Another view of it, which never read the discount.
        wf.wait_for_event("paid")

    return {"w": workflow, "echo": lambda wf, input: input}


@pytest.mark.parametrize("source", ["result", "input", "payload", "any", "child"])
def test_a_field_that_was_read_and_no_longer_is_holds_the_instance(tmp_path, source):
    with Runner(billing(source, Bill), clock="manual", db=tmp_path / "db") as runner:
        runner.client("w").start("a", SENT)
        runner.client("w").send_event("a", "bill", SENT)
        assert runner.client("w").status("a").waiting_for == ["paid"]
        history = History.from_json(json.loads(json.dumps(runner.history("w", "a").to_json())))
    assert check_replay(billing(source, Longer)["w"], history).safe
    assert "does not read discount" in str(check_replay(billing(source, Renamed)["w"], history))

    with Runner(billing(source, Renamed), clock="manual", db=tmp_path / "db") as runner:
        runner.client("w").send_event("a", "paid")
        status = runner.client("w").status("a")
        assert status.is_held and "does not read discount" in status.error
    with Runner(billing(source, Longer), clock="manual", db=tmp_path / "db") as runner:
        assert runner.run_until_blocked("w", "a") and runner.advance(300_000)
        assert runner.client("w").status("a").state == "completed"


@pytest.mark.parametrize(
    ("kind", "value", "reason"),
    [
        (dict[int, str], {1: "a"}, None),
        (Bill | str, "5", None),
        (Bill, Bill(5), None),
        (Bill, Longer(5, "lost"), "would come back as Bill, not Longer"),
        (dict[str | None, int], {None: 3}, "its key None"),
        (dict, {"total": Decimal(1)}, "as str, not Decimal"),
        (Bill, "text", "input is not JSON"),
    ],
)
def test_a_restart_is_checked_against_the_type_of_the_input(started, kind, value, reason):
    got = []

    def workflow(wf, input: kind | None):
        got.append(input)
        if input is None:
            wf.restart(value)

    _, client = started(workflow)
    status = client.status("a")
    assert got[-1] == value if reason is None else status.is_held and reason in status.error


@pytest.mark.parametrize(
    ("kind", "value", "outcome"),
    [
        (list[Colour | str], [Colour.RED], "as str, not Colour"),
        (Any, {"total": Decimal(1)}, "as str, not Decimal; name its type"),
        (dict[str, Any], {"totals": [Decimal(1)]}, "as str, not Decimal; name its type"),
        (dict[str, float], {"total": Decimal(1)}, "expected float, not str; name its type"),
        (dict[str, Decimal], {"total": Decimal(1)}, b'{"total":"1"}'),
        (Any, {"bills": [Bill(5)]}, b'{"bills":[{"discount":5}]}'),
        (list[Bill], [Longer(5, "kept")], b'[{"discount":5,"note":"kept"}]'),
    ],
)
def test_an_output_is_whole_or_holds_the_instance(started, kind, value, outcome):
    def workflow(wf, input) -> kind:
        return value

    status = started(workflow)[1].status("a")
    assert status.output == outcome or (status.is_held and outcome in status.error)


def test_an_input_annotated_str_is_text(started):
    def workflow(wf, plan: "str") -> "object":
        return {"is_pro": plan == "pro"}

    _, client = started(workflow, "pro")
    assert client.result("a") == b'{"is_pro":true}'


@pytest.mark.parametrize(
    ("annotations", "error"),
    [
        ({"input": "OnlyForMypy"}, "the input of workflow cannot be resolved: name 'OnlyForMypy'"),
        ({"return": "OnlyForMypy"}, "the output of workflow cannot be resolved"),
        ({"input": complex}, "complex cannot be recorded"),
        ({"return": list[Unrecordable]}, "Unrecordable] cannot be recorded: Path is not"),
        ({"input": list[Colour | str]}, "Colour would come back as str"),
        ({"input": list[bytes | Decimal]}, "JSON cannot tell which type a bytes"),
        ({"input": int | str}, "would not come back as text"),
    ],
)
def test_an_annotation_that_cannot_be_honoured_is_refused_when_served(annotations, error):
    def workflow(wf, input):
        pass

    workflow.__annotations__ = annotations
    with pytest.raises(TypeError, match=error):
        Runner({"w": workflow}, clock="manual")


def test_an_annotation_may_name_a_class_further_down_its_module():
    with Runner({"w": EARLY}, clock="manual") as runner:
        runner.client("w").start("a", '{"count": 2}')
        assert runner.client("w").result("a") == b"2"


def early(wf, input: "Late"):
    return input.count


EARLY = Workflow(early)


@dataclasses.dataclass
class Late:
    count: int
