"""Checks of what a caller passes: a wrong type is a TypeError, a wrong value a ValueError."""

from __future__ import annotations

from typing import TypeAlias, TypeVar

T = TypeVar("T")
Body: TypeAlias = str | bytes | bytearray | memoryview


def class_name(given: T | None, as_cls: T | None) -> T:
    """The class, by either of its argument's names. ``cls`` is WasmKeep's own client's."""
    if given is not None and as_cls is not None:
        raise TypeError("class_name and cls are one argument: give only one")
    if (name := as_cls if given is None else given) is None:
        raise TypeError('class_name must be str, such as "orders"')
    return name


def timeout(value: object) -> float:
    checked = seconds("timeout", value)
    if checked == 0:
        raise ValueError("timeout must be more than 0 seconds")
    return checked


def transport(value: object, *http_options: object) -> None:
    if value is None:
        return
    if not callable(getattr(value, "call", None)):
        raise TypeError("transport must have a call(request) method")
    if any(option is not None for option in http_options):
        raise ValueError("url, token and ca_file set up HTTP, so they cannot go with transport")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be str, not {type(value).__name__}")
    # A member of a str enum formats as its name, where the caller means its value.
    return str.__str__(value)


def utf8(name: str, value: object) -> bytes:
    try:
        return text(name, value).encode("utf-8")
    except UnicodeEncodeError as error:
        raise ValueError(f"{name} has a lone surrogate at index {error.start}") from None


def body(name: str, value: Body) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return utf8(name, value)
    try:
        return memoryview(value).tobytes()
    except TypeError:
        raise TypeError(f"{name} must be str or bytes-like, not {type(value).__name__}") from None


def seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{name} must be a number of seconds, not {type(value).__name__}")
    if not value >= 0:  # NaN too
        raise ValueError(f"{name} must be 0 seconds or more, not {value}")
    return float(value)


def count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise TypeError(f"{name} must be int, not {type(value).__name__}")
    if value < 0:
        raise ValueError(f"{name} must be 0 or more, not {value}")
    return value
