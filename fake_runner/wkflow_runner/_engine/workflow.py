"""A workflow function with its settings, and the types of its input and output."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import types
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

from wkflow._core.codec.kinds import name_of
from wkflow_runner._engine import typed
from wkflow_runner._engine.cursor import Cursor
from wkflow_runner._engine.errors import Fail, Mistake
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.settings import Config, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

WorkflowFunction: TypeAlias = Callable[[Run, Any], object]

if sys.version_info >= (3, 14):  # There, taking a signature would evaluate every annotation.
    from annotationlib import Format

    _signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    _signature = functools.partial(inspect.signature)


class Workflow:
    """A workflow function, with the `Config` fields in which its class differs from the runner."""

    def __init__(self, function: WorkflowFunction, **settings: Unpack[Settings]) -> None:
        _check_function(function)
        known = attrs.fields_dict(Config)
        for name in settings.keys() - known:
            raise TypeError(f"there is no setting {name}; the settings are {', '.join(known)}")
        self._function = function
        self._settings = settings
        self._resolved: tuple[Any, Any] | None = None
        with contextlib.suppress(_Unresolved):  # It may name a class further down its module.
            self._types()
        self._configure(Config())  # A wrong setting is reported where it was written.

    def __call__(self, wf: Run, input: bytes) -> bytes | str | None:
        input_type, output_type = self._types()
        given: Any = input
        if input_type is not None:
            wf._input_type = input_type
            given = _read_input(wf._cursor, input, input_type)
        output = self._function(wf, given)
        if output is None or isinstance(output, bytes | str):
            return output
        with contextlib.suppress(TypeError):
            return bytes(memoryview(output))  # type: ignore[arg-type]
        try:
            return typed.output_json(output, output_type)
        except ValueError as error:
            raise Mistake(f"the workflow's output cannot be recorded: {error}") from None

    def _types(self) -> tuple[Any, Any]:
        """Those of the input and the output, where their annotations ask for more than bytes."""
        if self._resolved is None:
            if isinstance(self._function, Workflow):
                self._function._types()
            input, output = _annotations(self._function)
            self._resolved = typed.input_type(input), typed.output_type(output)
        return self._resolved

    def _configure(self, config: Config) -> Config:
        """This class's settings, given the runner's."""
        if hasattr(self._function, "_configure"):  # Another workflow, or a stub.
            config = self._function._configure(config)
        return attrs.evolve(config, **self._settings)


def as_workflow(function: WorkflowFunction) -> Workflow:
    """The workflow, ready to be served. Raises `TypeError`."""
    workflow = function if isinstance(function, Workflow) else Workflow(function)
    workflow._types()
    return workflow


def _read_input(cursor: Cursor, input: bytes, kind: Any) -> Any:
    # One workflow may also call another as a function, with any input.
    is_recorded = cursor.next == 0 and input == cursor.record.input
    host = cursor.recorder.host if cursor.recorder and is_recorded and not cursor.end else None
    if host and host.input_needs_type() and typed.leaves_types_open(kind):
        cursor.fault(
            "the input has a value that JSON lacks, such as a Decimal, which "
            f"{name_of(kind)} would change: annotate the input with a type that names it"
        )
    try:
        value, ignored = typed.read_sent(input, kind, cursor.ignored_input if is_recorded else None)
    except ValueError as error:
        raise Fail(f"the input {error}") from None
    except Mistake as error:
        cursor.fault(f"the input {error}")
    if is_recorded:
        cursor.ignored_input = ignored
    return value


class _Unresolved(TypeError):
    pass


def _annotations(function: WorkflowFunction) -> tuple[Any, Any]:
    """Those of the input and the output, with ``Any`` where there is none."""
    signature = _signature(function, follow_wrapped=False)
    if inspect.Parameter.VAR_POSITIONAL in [p.kind for p in signature.parameters.values()][:2]:
        signature = _signature(function)  # A decorator that passes its arguments on.
    elif hasattr(function, "__wrapped__"):
        # A decorator that names the input may parse it, and these annotations are not its own.
        return Any, Any
    code = inspect.unwrap(getattr(function, "func", function))
    scope = getattr(code, "__globals__", None) or vars(inspect.getmodule(code) or inspect)

    def resolve(what: str, annotation: object) -> Any:
        if annotation is signature.empty:
            return Any
        holder = types.SimpleNamespace(__annotations__={what: annotation})
        try:
            return typing.get_type_hints(holder, scope)[what]
        except Exception as error:  # An annotation is any expression.
            name = getattr(code, "__name__", type(code).__name__)
            raise _Unresolved(
                f"the annotation of the {what} of {name} cannot be resolved: {error}; "
                "define or import it at the top of its module, outside TYPE_CHECKING"
            ) from None

    inputs = [p.annotation for p in signature.parameters.values()][1:]
    input = resolve("input", inputs[0]) if inputs else Any
    return input, resolve("output", signature.return_annotation)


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
    signature = _signature(function, follow_wrapped=False)
    try:
        signature.bind("wf", "input")
    except TypeError:
        name = getattr(function, "__name__", "this one")
        raise TypeError(
            f"a workflow must take two arguments, the run and the input, but {name} takes "
            f"({', '.join(signature.parameters)})"
        ) from None
