"""A value comes back as it went in, or is refused."""

import collections
import dataclasses
import enum
import math
import random
import typing
from datetime import date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any, Generic, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pytest

from wkflow._core import codec

BERLIN = ZoneInfo("Europe/Berlin")
NINE = datetime(2031, 3, 29, 9, tzinfo=BERLIN)
T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"


class Size(str, enum.Enum):
    BIG = "big"


class Summer(tzinfo):
    def utcoffset(self, moment):
        return moment and timedelta(hours=moment.month // 7)


@dataclasses.dataclass
class Cents:
    amount: int

    def __post_init__(self):
        self.amount *= 100


@dataclasses.dataclass
class Box(Generic[T]):
    content: T


def model(kind, field=...):
    return pydantic.create_model("Model", value=(kind, field))


def holding(kind, value, field=...):
    return model(kind, field)(value=value)


Base = model(int)
Sub = pydantic.create_model("Sub", __base__=Base, more=(int, 0))
Aliased = model(int, pydantic.Field(0, serialization_alias="Value"))


@pytest.mark.parametrize(
    ("value", "kind", "reason"),
    [
        (holding(pydantic.SecretStr, "abc"), None, "its value would come back as another value"),
        (holding(int, 5, pydantic.Field(0, exclude=True)), None, "its value would come back as"),
        (holding(float | None, math.inf), None, "as NoneType, not float"),
        (Sub(value=1, more=2), Base, "as Model, not Sub"),
        (holding(list[Base], [Sub(value=1)]), None, r"its value\[0\] would come back as Model"),
        (holding(typing.Annotated[int, pydantic.AfterValidator(lambda n: n * 100)], 5), None, "as"),
        (Cents(5), None, "its amount would come back as another value"),
        (Colour.RED, Colour | str, "as str, not Colour"),
        (Size.BIG, Size | str, "as str, not Size"),
        (timedelta(seconds=1), timedelta | int, "as int, not timedelta"),
        ({None: 3}, dict[str | None, int], "with its key None changed"),
        ({"a": Size.BIG}, dict[str, Any], "as str, not Size"),
        (NINE.replace(tzinfo=Summer()), None, "without its zone"),
        ([1, 1], set[int], "as 1 of its 2 items"),
    ],
)
def test_what_would_change_is_refused(value, kind, reason):
    with pytest.raises(ValueError, match=reason) as raised:
        codec.to_json(value, kind or type(value))
    assert "abc" not in str(raised.value)
    if kind is None:
        with pytest.raises(ValueError, match=reason):
            codec.encode_body({"inside": [value]})


@pytest.mark.parametrize("value", [{1: "a"}, [Size.BIG], collections.Counter("a"), {1}, b"", NINE])
def test_with_no_type_only_plain_json_is_taken(value):
    with pytest.raises(ValueError, match=r"would come back|neither bytes nor JSON"):
        codec.to_json(value)


@pytest.mark.parametrize(
    ("value", "kind", "back"),
    [
        (5, float, 5.0),
        (Size.BIG, str, "big"),
        (collections.Counter([1]), dict[int, int], {1: 1}),
        (iter([1]), list[int], [1]),
        (range(2), list[int], [0, 1]),
    ],
)
def test_a_value_may_become_the_equal_one_that_is_asked_for(value, kind, back):
    assert repr(codec.from_json(codec.to_json(value, kind), kind)) == repr(back)


@pytest.mark.parametrize(
    "value",
    [
        NINE,
        datetime(2031, 3, 30, 2, 30, tzinfo=BERLIN),  # The clocks skip it.
        datetime(2031, 10, 26, 2, 30, tzinfo=BERLIN, fold=1),
        holding(dict[str, list[datetime]], {"a": [NINE]}),
        holding(str, "2031-03-29T09:00:00+01:00[Europe/Berlin]"),
        holding(list[Aliased] | None, [Aliased(value=5)]),
        holding(Decimal, Decimal("1.10")),
    ],
    ids=repr,
)
def test_what_is_ordinary_comes_back(value):
    assert repr(codec.decode_body(codec.encode_body(value), type(value))) == repr(value)


def test_a_generic_class_is_sent_without_its_parameters():
    assert codec.decode_body(codec.encode_body(Box(NINE)), Box[datetime]) == Box(NINE)


def test_a_number_that_is_read_as_a_decimal_keeps_every_digit():
    digits = "1234567890123456.78"
    for kind in (Decimal, Decimal | None, Decimal | int):
        assert str(codec.from_json(digits, kind)) == digits
        assert str(codec.from_json(f'{{"value": {digits}}}', model(kind)).value) == digits
    assert repr(codec.from_json(f"[{digits}]", list[Any])) == "[1234567890123456.8]"


def test_a_field_that_only_an_alias_reads_counts_as_read():
    kind = model(int, pydantic.Field(0, validation_alias=pydantic.AliasChoices("value", "old")))
    unread = []
    codec.from_json('[{"old": 0, "extra": {"deep": 1}}]', list[kind], unread)
    assert unread == ["[].extra"]


SCALARS = {
    int: [0, -1, 10**30],
    float: [0.1, -0.0, 1e300],
    bool: [True, False],
    str: ["", "red", "big", "1", "null", "é\0", "2031-03-29"],
    bytes: [b"", b"\xff"],
    type(None): [None],
    Decimal: [Decimal("1.10"), Decimal("1234567890123456.78")],
    UUID: [UUID(int=1)],
    date: [date(2031, 3, 29)],
    datetime: [NINE, NINE.replace(tzinfo=None), NINE.astimezone(timezone.utc)],
    timedelta: [timedelta(0), timedelta(seconds=1)],
    Colour: [Colour.RED],
    Size: [Size.BIG],
}


def generate(chance, depth):
    """A type, a function that draws its values, and whether every one of them must be taken."""
    shape = chance.choice(["list", "tuple", "dict", "union", "any", "dataclass", "model"])
    if depth == 0:
        kind = chance.choice(list(SCALARS))
        return kind, lambda: chance.choice(SCALARS[kind]), kind not in (bytes, type(None))
    kind, draw, is_sure = generate(chance, chance.randrange(depth))
    other, draw_other, is_other_sure = generate(chance, 0)
    if shape == "list":
        return list[kind], lambda: [draw() for _ in range(chance.randrange(3))], is_sure
    if shape == "tuple":
        return tuple[kind, other], lambda: (draw(), draw_other()), is_sure and is_other_sure
    if shape == "dict":
        return dict[other, kind], lambda: {draw_other(): draw()}, is_sure and other in (str, int)
    if shape == "union":
        return typing.Union[kind, other], lambda: chance.choice([draw, draw_other])(), False  # noqa: UP007
    if shape == "any":
        return Any, draw, False
    made = model(kind) if shape == "model" else dataclasses.make_dataclass("D", [("value", kind)])
    return made, lambda: made(value=draw()), is_sure


def spelled(value):
    """Every class and digit shows. Only a tuple and a list read alike, as do two names for UTC."""
    text = repr(value).replace("TzInfo(0)", "datetime.timezone.utc")
    return text.translate(str.maketrans("()", "[]"))


def test_a_generated_value_comes_back_the_same_or_is_refused():
    chance, outcomes = random.Random(1), collections.Counter()
    for _ in range(400):
        kind, draw, must_be_taken = generate(chance, 3)
        for value in (draw(), draw()):
            try:
                text = codec.to_json(value, kind)
            except ValueError:
                assert not must_be_taken, (kind, value)
                outcomes["refused"] += 1
                continue
            back = codec.from_json(text, kind, unread := [])
            assert (spelled(back), unread) == (spelled(value), []), kind
            outcomes["taken"] += 1
    assert outcomes["taken"] > 400 and outcomes["refused"] > 50
