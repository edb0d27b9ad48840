"""A runner's settings, and a workflow with settings of its own."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

if TYPE_CHECKING:
    from wkflow_runner._engine.run import Run

WorkflowFunction: TypeAlias = "Callable[[Run, bytes], bytes | str | None]"


def _at_least(least: int) -> Callable[[object, attrs.Attribute[int], object], None]:
    def check(_: object, field: attrs.Attribute[int], value: object) -> None:
        if isinstance(value, bool) or not isinstance(value, int):
            raise TypeError(f"{field.name} must be int, not {type(value).__name__}")
        if value < least:
            raise ValueError(f"{field.name} must be {least} or more, not {value}")

    return check


@attrs.frozen(kw_only=True)
class Config:
    """How a runner retries, and how long it keeps things. The defaults are WasmKeep's."""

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


def backoff_ms(config: Config, attempt: int) -> int:
    """The wait after attempt number ``attempt``, counted from 1."""
    return min(config.backoff_base_ms << min(attempt - 1, 63), config.backoff_max_ms)


class Workflow:
    """A workflow function, with the `Config` fields in which its class differs from the runner."""

    def __init__(self, function: WorkflowFunction, **settings: Any) -> None:
        _check_function(function)
        known = attrs.fields_dict(Config)
        for name in settings.keys() - known:
            raise TypeError(f"there is no setting {name}; the settings are {', '.join(known)}")
        self._function = function
        self._settings = settings
        self._configure(Config())  # A wrong setting is reported where it was written.

    def __call__(self, wf: Run, input: bytes) -> bytes | str | None:
        return self._function(wf, input)

    def _configure(self, config: Config) -> Config:
        """This class's settings, given the runner's."""
        if isinstance(self._function, Workflow):
            config = self._function._configure(config)
        return attrs.evolve(config, **self._settings)


def as_workflow(function: WorkflowFunction) -> Workflow:
    return function if isinstance(function, Workflow) else Workflow(function)


def _check_function(function: object) -> None:
    """Found at the first run, these slips would be retried as crashes."""
    if isinstance(function, type):
        raise TypeError(f"a workflow must be a function, not the class {function.__name__}")
    if not callable(function):
        raise TypeError(f"a workflow must be a function, not {type(function).__name__}")
    kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_kind(code) for is_kind in kinds for code in (function, type(function).__call__)):
        raise TypeError("a workflow must be a plain function, not async or a generator")
    # A decorator may supply arguments of its own, so it is the wrapper's signature that counts.
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        signature.bind("wf", "input")
    except TypeError:
        name = getattr(function, "__name__", "this one")
        raise TypeError(
            f"a workflow must take two arguments, the run and the input, but {name} takes "
            f"({', '.join(signature.parameters)})"
        ) from None
