"""A runner's settings, and a step's own retry policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypedDict

import attrs

from wkflow_runner._engine.times import Duration, duration_ms

_MAX_DOUBLINGS = 32


def _at_least(least: int) -> Callable[[object, attrs.Attribute[int], object], None]:
    def check(_: object, field: attrs.Attribute[int], value: object) -> None:
        if isinstance(value, bool) or not isinstance(value, int):
            raise TypeError(f"{field.name} must be int, not {type(value).__name__}")
        if value < least:
            raise ValueError(f"{field.name} must be {least} or more, not {value}")

    return check


@attrs.frozen(kw_only=True)
class Config:
    """How a runner retries, and how long it keeps things. The numbers are WasmKeep's."""

    max_attempts: int = attrs.field(default=5, validator=_at_least(1))
    """How often a step is tried."""
    backoff_base_ms: int = attrs.field(default=1_000, validator=_at_least(0))
    """The wait after the first attempt. It doubles after each further one."""
    backoff_max_ms: int = attrs.field(default=300_000, validator=_at_least(0))
    """The longest wait between attempts."""
    retention_ms: int = attrs.field(default=7 * 86_400_000, validator=_at_least(0))
    """How long a finished instance is kept."""
    run_budget_ms: int = attrs.field(default=20_000, validator=_at_least(0))
    """How long one run goes on starting steps before calls get their turn."""
    stale_wake_at: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))
    """Report a past sleep's wake time in later statuses, as the real runner does (K1)."""
    hold: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    """Keep an instance whose code is at fault until that is mended. WasmKeep's runner ends it."""


class Settings(TypedDict, total=False):
    """The fields of `Config` as keyword arguments, so that a type checker finds a misspelt one."""

    max_attempts: int
    backoff_base_ms: int
    backoff_max_ms: int
    retention_ms: int
    run_budget_ms: int
    stale_wake_at: bool
    hold: bool


def _exception_classes(given: Iterable[type[BaseException]]) -> tuple[type[BaseException], ...]:
    if isinstance(given, type):
        raise TypeError(f"never takes a list, as in never=[{given.__name__}]")
    classes = tuple(given)
    for one in classes:
        if not (isinstance(one, type) and issubclass(one, BaseException)):
            raise TypeError(f"never must list exception classes, not {one!r}")
    return classes


def _is_duration(_: object, field: attrs.Attribute[Duration], value: object) -> None:
    duration_ms(field.name, value)


@attrs.frozen(kw_only=True)
class Retry:
    """One step's retry policy. What is left out comes from `Config`."""

    attempts: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(_at_least(1))
    )
    """How often the step is tried."""
    base: Duration | None = attrs.field(
        default=None, validator=attrs.validators.optional(_is_duration)
    )
    """The wait after the first attempt, in milliseconds or as a ``timedelta``."""
    max: Duration | None = attrs.field(
        default=None, validator=attrs.validators.optional(_is_duration)
    )
    """The longest wait between attempts."""
    never: tuple[type[BaseException], ...] = attrs.field(default=(), converter=_exception_classes)
    """Exceptions that end the attempts at once."""


def with_retry(config: Config, retry: Retry | None) -> Config:
    """The settings that hold for one step."""
    if retry is None:
        return config
    base = config.backoff_base_ms if retry.base is None else duration_ms("base", retry.base)
    longest = config.backoff_max_ms if retry.max is None else duration_ms("max", retry.max)
    return attrs.evolve(
        config,
        max_attempts=retry.attempts or config.max_attempts,
        # The step's own maximum also holds against a base that it did not choose.
        backoff_base_ms=min(base, longest)
        if retry.base is None and retry.max is not None
        else base,
        backoff_max_ms=longest,
    )


def backoff_ms(config: Config, attempt: int) -> int:
    """The wait after attempt number ``attempt``, counted from 1."""
    base = max(config.backoff_base_ms, 1)
    return min(base << min(attempt - 1, _MAX_DOUBLINGS), max(config.backoff_max_ms, base))
