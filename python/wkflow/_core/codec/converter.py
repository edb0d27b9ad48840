"""cattrs, set up so that a value comes back equal, and what does not fit is refused."""

from __future__ import annotations

import base64
import collections.abc
import dataclasses
import functools
import json
import types
import typing
from collections.abc import Callable
from contextvars import ContextVar
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, NoReturn
from uuid import UUID

import attrs
import cattrs
from cattrs.strategies import configure_union_passthrough
from cattrs.v import format_exception

from wkflow._core.codec import kinds, models, scalars, unread
from wkflow._core.codec.kinds import base_of, has_fields, is_model, is_named_tuple, name_of, reason

_MICROSECOND = timedelta(microseconds=1)
_PLAIN = (str, int, float, bool, types.NoneType)
_SETS = (set, frozenset, collections.abc.Set, collections.abc.MutableSet)
_SEQUENCES = (list, tuple, collections.abc.Sequence, collections.abc.MutableSequence, *_SETS)
_MAPPINGS = (dict, collections.abc.Mapping, collections.abc.MutableMapping)
_NO_FIELD = (typing.ClassVar, dataclasses.KW_ONLY)
_AS_TEXT: dict[type, tuple[Callable[[Any], str], Callable[[str], object]]] = {
    datetime: (scalars.write_datetime, scalars.read_datetime),
    # A datetime is a date too. Written whole, it is refused when read, rather than cut short.
    date: (lambda day: day.isoformat(), date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    UUID: (str, UUID),
    bytes: (
        lambda data: base64.b64encode(data).decode(),
        lambda t: base64.b64decode(t, None, True),
    ),
}
_decoder = json.JSONDecoder(parse_float=scalars.read_float)
_may_have_unread: ContextVar[bool] = ContextVar("wkflow_may_have_unread")


def plain(value: object, kind: Any) -> Any:
    """The value as JSON can hold it. Raises `ValueError`."""
    try:
        return _converter.unstructure(value, kind)
    except Exception as error:  # The value's own methods run here.
        raise ValueError(f"it does not fit {name_of(kind)}: {reason(error)}") from None


def read(text: bytes | str, kind: Any, find_unread: bool) -> tuple[Any, list[str]]:
    """The value and, if asked for, the fields of the JSON that did not go into it."""
    spellings, doubts = scalars.spellings.set({}), _may_have_unread.set(False)
    try:
        data = _parse(text)
        value = _structure(data, kind)
        if not (find_unread and _may_have_unread.get()):
            return value, []
        try:
            rewritten = plain(value, kind)
        except ValueError:
            rewritten = None  # A validator made of it what cannot be written.
        return value, unread.unread_fields(data, rewritten, value, lambda d: _structure(d, kind))
    finally:
        scalars.spellings.reset(spellings)
        _may_have_unread.reset(doubts)


def _parse(text: bytes | str) -> Any:
    try:
        return _decoder.decode(
            text if isinstance(text, str) else text.decode(json.detect_encoding(text))
        )
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None


def _structure(data: object, kind: Any) -> Any:
    try:
        return _converter.structure(data, kind)
    except Exception as error:  # The user's validators run here.
        problems = cattrs.transform_error(error, format_exception=_explained)
        named = "; ".join(_with_field_first(problem) for problem in problems[:5])
        raise ValueError(f"does not fit {name_of(kind)}: {named}") from None


def check(kind: Any) -> None:
    try:
        _check_once(kind)
    except Exception as error:  # Resolving the annotations of a class may raise anything.
        raise TypeError(f"{name_of(kind)} cannot be recorded: {reason(error)}") from None


def prepare(kind: Any) -> None:
    """Have cattrs generate its code for this type now, which takes some milliseconds."""
    check(kind)
    _converter.get_unstructure_hook(kind)


@functools.lru_cache(maxsize=1_024)
def _check_once(kind: Any) -> None:
    _check(kind, set())
    _converter.get_structure_hook(kind)  # It refuses a union whose members it cannot tell apart.


def _check(kind: Any, seen: set[object]) -> None:
    if kind in seen or kind in (*_PLAIN, *_AS_TEXT, Decimal, timedelta, Any, ...) or is_model(kind):
        return
    seen.add(kind)
    base, inner = base_of(kind), typing.get_args(kind)
    is_class = isinstance(base, type)
    if base is typing.Literal or isinstance(kind, typing.TypeVar):
        return
    if is_class and issubclass(base, Enum):
        if not all(isinstance(member.value, _PLAIN) for member in base):
            raise TypeError(f"the values of {name_of(kind)} are not all text or numbers")
        return
    if (meant := kinds.stands_for(kind)) is not None:
        inner = (meant,)
    elif is_class and (has_fields(base) or typing.is_typeddict(base) or is_named_tuple(base)):
        if attrs.has(base):
            attrs.resolve_types(base)
        hints = typing.get_type_hints(base).values()
        inner += tuple(hint for hint in hints if not _is_one_of(_NO_FIELD)(hint))
    elif base in (typing.Union, types.UnionType):
        if str in inner and any(one in (*_AS_TEXT, Decimal) for one in inner):
            raise TypeError(f"every value of {name_of(kind)} would come back as str")
        _converter.get_structure_hook(kind)
    elif base in _MAPPINGS and inner and _has_parts(inner[0]):
        raise TypeError(f"{name_of(inner[0])} cannot be the key of a JSON object")
    elif base not in (*_SEQUENCES, *_MAPPINGS):
        raise TypeError(
            f"{name_of(kind)} is not a dataclass, an enum or another type that JSON holds"
        )
    for one in inner:
        _check(one, seen)


def _explained(error: BaseException, kind: type | None) -> str:
    if isinstance(error, KeyError | AttributeError):
        return format_exception(error, kind)
    return reason(error)


def _with_field_first(problem: str) -> str:
    text, _, path = problem.rpartition(" @ $")
    return f"{path.removeprefix('.')}: {text}" if path else text


def _expect(value: Any, *classes: type) -> Any:
    """cattrs alone would read 5 as the text "5", and "no" as true."""
    if type(value) not in classes:
        found = "null" if value is None else type(value).__name__
        raise ValueError(f"expected {classes[0].__name__}, not {found}")
    return value


def _is_one_of(bases: tuple[object, ...]) -> Callable[[Any], bool]:
    return lambda kind: base_of(kind) in bases


def _has_parts(kind: Any) -> bool:
    base = base_of(kind)
    return base in _SEQUENCES or has_fields(base) or is_model(base) or is_named_tuple(base)


def _parts(kind: Any) -> tuple[Any, ...]:
    """The type at each place of a tuple of fixed length. Any other sequence has none."""
    if is_named_tuple(kind):
        hints = typing.get_type_hints(kind)
        return tuple(hints.get(name, Any) for name in kind._fields)
    inner = typing.get_args(kind)
    return inner if base_of(kind) is tuple and ... not in inner else ()


def _paired(items: list[Any], parts: tuple[Any, ...]) -> zip[tuple[Any, Any]]:
    if len(items) != len(parts):
        raise ValueError(f"expected {len(parts)} items, not {len(items)}")
    return zip(items, parts, strict=True)


def _object_writer(kind: Any) -> Callable[[Any], Any]:
    """cattrs alone would take an instance of a subclass, and drop the fields that it adds."""
    write = _converter.gen_unstructure_attrs_fromdict(kind)
    return lambda value: write(_expect(value, base_of(kind)))


def _object_reader(kind: Any) -> Callable[[Any, Any], Any]:
    """cattrs alone would pass over a field that the class lacks, and leave no sign of it."""
    read, base = _converter.gen_structure_attrs_fromdict(kind), base_of(kind)
    fields: Any = attrs.fields(base) if attrs.has(base) else dataclasses.fields(base)
    names = {field.name for field in fields if field.init}

    def read_object(value: Any, _: Any) -> Any:
        if not names.issuperset(_expect(value, dict)):
            _may_have_unread.set(True)
        return read(value, kind)

    return read_object


def _read_model(value: object, kind: Any) -> Any:
    _may_have_unread.set(True)
    return models.read(value, kind)


def _sequence_writer(kind: Any) -> Callable[[Any], Any]:
    """cattrs alone would write text as a list of characters, and cut a long tuple short."""
    parts, item_kind = _parts(kind), next(iter(typing.get_args(kind)), Any)

    def write(value: Any) -> list[Any]:
        if isinstance(value, str | bytes | dict):
            _expect(value, list)
        pairs = _paired(list(value), parts) if parts else ((item, item_kind) for item in value)
        return [_converter.unstructure(*pair) for pair in pairs]

    return write


def _container_reader(kind: Any) -> Callable[[Any, Any], Any]:
    """cattrs alone would read text as a list of characters, and knows nothing of JSON's keys."""
    base, inner = base_of(kind), typing.get_args(kind)
    if base in _MAPPINGS:
        key_kind, item_kind = inner or (Any, Any)
        as_dict: Any = types.GenericAlias(dict, (str, item_kind))
        read_items = cattrs.cols.mapping_structure_factory(as_dict, _converter)
        return lambda value, _: {
            _read_key(key, key_kind): item
            for key, item in read_items(_expect(value, dict), kind).items()
        }
    if parts := _parts(kind):
        make = getattr(base, "_make", tuple)
        return lambda value, _: make(
            _converter.structure(*pair) for pair in _paired(_expect(value, list), parts)
        )
    as_list: Any = types.GenericAlias(list, inner[:1] or Any)
    read_list = cattrs.cols.list_structure_factory(as_list, _converter)
    build = base if base in (tuple, frozenset) else set if base in _SETS else list
    return lambda value, _: build(read_list(_expect(value, list), as_list))


def _read_key(key: str, kind: Any) -> Any:
    try:
        return _converter.structure(key, kind)
    except ValueError:
        return _converter.structure(json.loads(key), kind)  # JSON writes the key 1 as "1".


def _refuse_to_read(kind: Any) -> NoReturn:
    raise TypeError(f"JSON cannot tell which type a {name_of(kind)} has")


def _make_converter() -> cattrs.Converter:
    converter = cattrs.Converter(structure_fallback_factory=_refuse_to_read)
    writer, reader = converter.register_unstructure_hook, converter.register_structure_hook
    for kind, (write, parse) in _AS_TEXT.items():
        writer(kind, write)
        reader(kind, lambda value, _, parse=parse: parse(_expect(value, str)))  # type: ignore[misc]
    for kind in (str, int, bool):  # These also read enums that are based on them.
        reader(kind, lambda value, wanted, base=kind: wanted(_expect(value, base)))
    reader(float, lambda value, wanted: wanted(_expect(value, float, int)))
    writer(Decimal, str)
    reader(Decimal, lambda value, _: scalars.read_decimal(_expect(value, str, int, float)))
    writer(timedelta, lambda span: span // _MICROSECOND)
    reader(timedelta, lambda value, _: _expect(value, int) * _MICROSECOND)
    converter.register_unstructure_hook_func(is_model, models.write)
    converter.register_structure_hook_func(is_model, _read_model)
    converter.register_unstructure_hook_factory(lambda k: has_fields(base_of(k)), _object_writer)
    converter.register_structure_hook_factory(lambda k: has_fields(base_of(k)), _object_reader)
    for is_sequence in (_is_one_of(_SEQUENCES), is_named_tuple):
        converter.register_unstructure_hook_factory(is_sequence, _sequence_writer)
        converter.register_structure_hook_factory(is_sequence, _container_reader)
    converter.register_structure_hook_factory(_is_one_of(_MAPPINGS), _container_reader)
    configure_union_passthrough(str | bool | int | float | None, converter)
    return converter


_converter = _make_converter()
