"""pydantic's models, in their own JSON, mended where that would not come back the same."""

from __future__ import annotations

import json
import types
import typing
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from wkflow._core.codec import kinds, scalars
from wkflow._core.codec.compare import zone_of


def write(model: Any) -> Any:
    dump_json = getattr(model, "model_dump_json", None) or model.json
    return _with_zones(json.loads(dump_json(by_alias=True)), _dump(model))


def read(data: Any, kind: Any) -> Any:
    data = _with_validation_aliases(data, kind)
    text = json.dumps(data)
    try:
        model = (getattr(kind, "model_validate_json", None) or kind.parse_raw)(text)
    except ValueError:
        if not scalars.ZONED.search(text):
            raise
        model = _validate(kind, data := _with_objects(data, set(), has_zones=True))
    if scalars.spellings.get():
        decimals = {one for one in _leaves(_dump(model)) if isinstance(one, Decimal)}
        if decimals and (exact := _with_objects(data, decimals, has_zones=False)) != data:
            return _validate(kind, exact)
    return model


def _dump(model: Any) -> Any:
    return (getattr(model, "model_dump", None) or model.dict)(by_alias=True)


def _validate(kind: Any, data: Any) -> Any:
    if hasattr(kind, "model_validate"):
        return kind.model_validate(data, strict=False)  # Its enums and UUIDs are still text.
    return kind.parse_obj(data)


def _with_zones(data: Any, objects: Any) -> Any:
    """pydantic writes only the offset of a time."""
    if isinstance(objects, datetime) and isinstance(data, str) and zone_of(objects):
        zoned = scalars.write_datetime(objects)
        return zoned if zoned[:19] == data[:19] else data  # The field may have its own format.
    if isinstance(data, dict) and isinstance(objects, dict) and len(data) == len(objects):
        return dict(zip(data, map(_with_zones, data.values(), objects.values()), strict=True))
    if isinstance(data, list) and isinstance(objects, list | tuple) and len(data) == len(objects):
        return list(map(_with_zones, data, objects))
    return data


def _with_objects(data: Any, decimals: set[Decimal], has_zones: bool) -> Any:
    """pydantic cannot read a zone, and reads a decimal through a float, as it did ``decimals``."""
    if isinstance(data, dict):
        return {key: _with_objects(one, decimals, has_zones) for key, one in data.items()}
    if isinstance(data, list):
        return [_with_objects(one, decimals, has_zones) for one in data]
    if has_zones and isinstance(data, str) and scalars.ZONED.fullmatch(data):
        return scalars.read_datetime(data)
    if isinstance(data, float) and (rounded := Decimal(repr(data))) in decimals:
        return data if (exact := scalars.read_decimal(data)) == rounded else exact
    return data


def _leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list | tuple | set | frozenset):
        for one in data.values() if isinstance(data, dict) else data:
            yield from _leaves(one)
    else:
        yield data


def _with_validation_aliases(data: Any, kind: Any) -> Any:
    """A field may be written under one name, and read only under another."""
    if not isinstance(data, dict | list):
        return data
    kind, *others = [one for one in kinds.members(kind) if one is not types.NoneType] or [Any]
    inner = [one for one in typing.get_args(kind) if one is not ...]
    if others:
        return data
    if isinstance(data, list):
        return (
            [_with_validation_aliases(one, inner[0]) for one in data] if len(inner) == 1 else data
        )
    if len(inner) == 2:
        return {key: _with_validation_aliases(one, inner[1]) for key, one in data.items()}
    data = dict(data)
    for name, field in getattr(kind, "model_fields", {}).items():
        written, wanted = field.serialization_alias or name, field.validation_alias or name
        wanted = getattr(wanted, "choices", [wanted])[0]
        if isinstance(wanted, str):
            if written in data and wanted not in data:
                data[wanted] = data.pop(written)
            if wanted in data:
                data[wanted] = _with_validation_aliases(data[wanted], field.annotation)
    return data
