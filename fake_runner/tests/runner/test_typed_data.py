"""Values of the user's own types, in results, inputs, outputs and payloads."""

import dataclasses
import enum
import functools
import json
import sys
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any, Final, Generic, Literal, NamedTuple, NewType, TypedDict, TypeVar
from uuid import UUID

import attrs
import pydantic
import pytest

from fake_runner.tests.flows import Flaky
from wkflow_runner import Runner, Workflow


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    LOW = 1


@dataclasses.dataclass(frozen=True)
class Line:
    sku: str
    count: int = 1


@attrs.frozen
class Order:
    lines: list[Line]
    note: "str | None" = None


@dataclasses.dataclass
class Tree:
    branches: "list[Tree]"


class Model(pydantic.BaseModel):
    when: datetime
    total: Decimal = pydantic.Field(alias="sum")


class Pair(NamedTuple):
    left: int
    right: Colour


class Row(TypedDict):
    id: UUID


@dataclasses.dataclass
class Unrecordable:
    path: Path


@dataclasses.dataclass(frozen=True)
class GiftLine(Line):
    greeting: str = ""


class Size(str, enum.Enum):
    BIG = "big"


class Corner(enum.Enum):
    TOP_LEFT = (0, 0)


T = TypeVar("T")
Sku = NewType("Sku", str)
Raw = NewType("Raw", bytes)


@dataclasses.dataclass
class Box(Generic[T]):
    content: T


# As `from __future__ import annotations` leaves them.
class Delivery(NamedTuple):
    day: "date"


@dataclasses.dataclass
class Options:
    limit: "Final[int]"
    # Python 3.10 cannot resolve this one from text.
    _: "dataclasses.KW_ONLY" if sys.version_info >= (3, 11) else dataclasses.KW_ONLY
    tags: "list[str]"


NOON = datetime(2026, 5, 1, 12, 0, 0, 123456, timezone(timedelta(hours=2)))
VALUES = [
    (Order, Order([Line("é", 2)], "x")),
    (Tree, Tree([Tree([])])),
    (Colour, Colour.RED),
    (datetime, NOON),
    (date, date(2026, 5, 1)),
    (timedelta, timedelta(days=-1, microseconds=1)),
    (Decimal, Decimal("1.10")),
    (UUID, UUID(int=5)),
    (bytes, b"\xff"),
    (float, 1.5),
    (list[bytes], [b"\xff"]),
    (tuple[int, Colour], (1, Colour.RED)),
    (tuple[Line, ...], (Line("a"),)),
    (set[UUID], {UUID(int=1), UUID(int=2)}),
    (frozenset[Line], frozenset([Line("a")])),
    (dict[int, Decimal], {1: Decimal(2)}),
    (dict[Colour, list[datetime]], {Colour.RED: [NOON]}),
    (dict[Level, bool], {Level.LOW: True}),
    (dict[UUID, str], {UUID(int=1): "1"}),
    (Mapping[str, Sequence[Line]], {"1": [Line("a")]}),
    (Line | None, None),
    (Line | Order, Order([])),
    (int | str, "5"),
    (Decimal | None, Decimal(1)),
    (Literal["a", "b"], "a"),
    (Pair, Pair(1, Colour.RED)),
    (Delivery, Delivery(date(2026, 5, 1))),
    (Options, Options(1, tags=["a"])),
    (GiftLine, GiftLine("a", 1, "hello")),
    (Box[list[Line]], Box([Line("a")])),
    (Row, {"id": UUID(int=1)}),
    (Model, Model(when=NOON, sum=Decimal("1.10"))),
    (list[Model], [Model(when=NOON, sum=1)]),
]


@pytest.mark.parametrize(("kind", "value"), VALUES, ids=[str(kind) for kind, _ in VALUES])
def test_a_result_comes_back_equal_on_the_first_run_and_on_replay(serving, kind, value):
    got = []

    def workflow(wf, input):
        got.append(wf.step("real", lambda: value, returns=kind))
        got.append(wf.step("mocked", Flaky(99), returns=kind))
        wf.sleep("nap", 1)

    runner, client = serving(workflow)
    runner.mocks.step("w", "mocked", value)
    client.start("a")
    assert runner.run_until_blocked("w", "a").state == "completed"
    assert got == [value] * 4
    assert {type(one) for one in got} == {type(value)}


@pytest.mark.parametrize(
    "kind",
    [
        Path,
        Unrecordable,
        list[Unrecordable],
        object,
        5,
        complex,
        Corner,
        Decimal | str,
        dict[tuple[int, int], str],
    ],
)
def test_a_type_that_cannot_be_recorded_is_refused_before_the_step_runs(started, kind):
    step = Flaky()
    runner, _ = started(lambda wf, _: wf.step("s", step, returns=kind))
    assert "cannot be recorded" in runner.history("w", "a").instance.last_crash
    assert step.calls == 0


@pytest.mark.parametrize(
    ("kind", "value", "reason"),
    [
        (None, Line("a"), "give its type with returns="),
        (Line, Line(5), "sku: expected str, not int"),
        (Line, "text", "does not fit Line"),
        (list[str], "text", "does not fit"),
        (dict[str, int], [1], "does not fit"),
        (Decimal, None, "does not fit"),
        (UUID, 5, "does not fit"),
        (list[Line], [GiftLine("a")], "expected Line, not GiftLine"),
        (date, NOON, "does not fit date"),
        (tuple[int, int], (1, 2, 3), "expected 2 items, not 3"),
        (Options, Options(1, tags="ab"), "expected list, not str"),
        (bytes, "text", "it is not bytes"),
    ],
)
def test_a_result_of_another_type_holds_the_instance(started, kind, value, reason):
    _, client = started(lambda wf, _: wf.step("s", lambda: value, returns=kind))
    assert 'held: step "s" has run, but its result cannot be recorded' in client.status("a").error
    assert reason in client.status("a").error


def double(wf, order: Order) -> Order:
    return Order(order.lines * 2)


def test_an_annotated_input_is_read_from_json_and_an_object_is_returned_as_json(started):
    _, client = started(
        Workflow(double, max_attempts=1), '\ufeff{"lines": [{"sku": "x"}], "unknown": 1}'
    )
    assert json.loads(client.result("a")) == {"lines": [{"sku": "x", "count": 1}] * 2, "note": None}


@pytest.mark.parametrize(
    ("input", "error"),
    [
        ("", "the input is not JSON: "),
        ("[" * 100_000, "the input is not JSON: "),
        ("{}", "the input does not fit Order: lines: required field missing"),
        ('{"lines": "ab"}', "the input does not fit Order: lines: expected list, not str"),
        ('{"lines": [{"sku": "x", "count": "2"}]}', "lines[0].count: expected int, not str"),
        ('{"lines": [{"sku": null}]}', "lines[0].sku: expected str, not null"),
        ('{"lines": [], "note": 5}', "note: "),
        ("[]", "the input does not fit Order"),
    ],
    ids=lambda text: text[:30],
)
def test_an_input_that_does_not_fit_fails_at_once_and_names_the_field(started, input, error):
    _, client = started(double, input)
    assert error in client.status("a").error


def test_a_pydantic_input_names_the_field_too(started):
    def workflow(wf, model: Model):
        return model

    _, client = started(workflow, '{"when": "2026-01-01T00:00:00Z", "sum": "1.10"}')
    client.start("b", '{"when": "soon", "sum": 1}')
    assert json.loads(client.result("a")) == {"when": "2026-01-01T00:00:00Z", "sum": "1.10"}
    assert "when" in client.status("b").error


@pytest.mark.parametrize("annotation", [bytes, "bytes", bytes | None, Raw, object])
def test_any_other_input_stays_bytes(started, annotation):
    def workflow(wf, input):
        return type(input).__name__

    workflow.__annotations__ = {"wf": "Unknown", "input": annotation, "return": "str | None"}
    _, client = started(workflow, "x")
    assert client.result("a") == b"bytes"


def test_a_payload_is_typed_too_and_one_that_does_not_fit_fails(serving):
    def workflow(wf, input):
        first = wf.wait_for_event("line", returns=Line)
        return [first, wf.wait_any(["line", "other"], returns=Line).payload]

    _, client = serving(workflow)
    for id, second in (("a", '{"sku": "y"}'), ("b", "{}")):
        client.start(id)
        client.send_event(id, "line", '{"sku": "x"}')
        client.send_event(id, "other", second)
    assert [line["sku"] for line in json.loads(client.result("a"))] == ["x", "y"]
    assert client.status("b").error == (
        'the payload of event "other" does not fit Line: sku: required field missing'
    )


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Size, Size.BIG),
        (Colour, Colour.RED),
        (Sku, "5"),
        (Raw, b"\xff"),
        (Literal["yes", "no"], "no"),
        (Line | None, None),
        (Line | None, Line("a")),
        (Sku | None, None),
        (Delivery, Delivery(date(2026, 5, 1))),
    ],
    ids=str,
)
def test_a_value_goes_to_a_child_and_comes_back_equal(running, kind, value):
    got = []

    def child(wf, input: kind) -> kind:
        got.append(input)
        return input

    def parent(wf, input):
        got.append(wf.child("c", value).result(returns=kind))

    _, client = running(parent, others={"c": child})
    assert client.status("a").state == "completed"
    assert [(one, type(one)) for one in got] == [(value, type(value))] * 2


@pytest.mark.parametrize("open_type", [dict[str, Any], dict, dict[str, list]], ids=str)
@pytest.mark.parametrize("value", [Decimal("19.90"), b"\xff", date(2026, 5, 1)], ids=repr)
def test_a_child_is_held_until_its_type_names_what_json_lacks(tmp_path, value, open_type):
    got = []

    def parent(wf, input):
        wf.child("c", {"plain": ["text"]}).result()
        wf.child("c", {"values": [value]}, id="typed").result()

    def serve(kind):
        def child(wf, input: kind):
            got.append(input)

        return Runner({"w": parent, "c": child}, db=tmp_path / "db", clock="manual")

    with serve(open_type) as runner:
        runner.client("w").start("a")
        runner.advance(0)
        assert (
            "held: the input has a value that JSON lacks"
            in runner.client("c").status("typed").error
        )
    with serve(dict[str, list[type(value)]]) as runner:
        assert runner.run_until_blocked("w", "a").state == "completed"
    assert got == [{"plain": ["text"]}, {"values": [value]}]


def test_a_member_of_a_text_enum_goes_to_a_child_as_its_text(running):
    _, client = running(
        lambda wf, _: wf.child("c", Size.BIG).result(), others={"c": lambda _, b: b}
    )
    assert client.result("a") == b"big"


def test_a_decorator_that_names_the_input_gets_bytes_and_one_that_passes_it_on_does_not(started):
    def sku_of(wf, input: Line):
        return input.sku

    @functools.wraps(sku_of)
    def parses(wf, input):
        return sku_of(wf, Line(**json.loads(input)))

    @functools.wraps(sku_of)
    def passes_on(wf, *arguments):
        return sku_of(wf, *arguments)

    for workflow in (parses, passes_on):
        _, client = started(workflow, '{"sku": "x"}')
        assert client.status("a").output == b"x"
