"""Writes a WIT type as text, so that two can be compared and shown."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wasmtime import component as wit


def describe(type: Any) -> str:
    match type:
        case None:
            return "_"
        case wit.FuncType():
            parameters = _joined(parameter for _, parameter in type.params)
            return f"({parameters}) -> {describe(type.result)}"
        case wit.ListType():
            return f"list<{describe(type.element)}>"
        case wit.OptionType():
            return f"option<{describe(type.payload)}>"
        case wit.TupleType():
            return f"tuple<{_joined(type.elements)}>"
        case wit.ResultType():
            return f"result<{_joined([type.ok, type.err])}>"
        case wit.RecordType():
            return f"record<{_named(type.fields)}>"
        case wit.VariantType():
            return f"variant<{_named(type.cases)}>"
        case wit.EnumType():
            return f"enum<{', '.join(type.names)}>"
    return str(type.__class__.__name__.lower())


def _joined(types: Iterable[Any]) -> str:
    return ", ".join(map(describe, types))


def _named(members: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(f"{name}: {describe(type)}" for name, type in members)
