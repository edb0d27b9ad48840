"""A workflow function with its settings, and the types of its input and output."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import attrs

from wkflow_runner._engine import typed
from wkflow_runner._engine.classes import holds_an_object
from wkflow_runner._engine.errors import Fail, Mistake
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.settings import Config, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

WorkflowFunction: TypeAlias = Callable[[Run, Any], object]


class Workflow:
    """A workflow function, with the `Config` fields in which its class differs from the runner."""

    def __init__(self, function: WorkflowFunction, **settings: Unpack[Settings]) -> None:
        _check_function(function)
        known = attrs.fields_dict(Config)
        for name in settings.keys() - known:
            raise TypeError(f"there is no setting {name}; the settings are {', '.join(known)}")
        self._function = function
        self._settings = settings
        self._input_type, self._output_type = _json_types(function)
        self._configure(Config())  # A wrong setting is reported where it was written.

    def __call__(self, wf: Run, input: bytes) -> bytes | str | None:
        given: Any = input
        if self._input_type is not None:
            try:
                given = typed.read_body(input, self._input_type)
            except ValueError as error:
                raise Fail(f"the input {error}") from None
        output = self._function(wf, given)
        if output is None or isinstance(output, bytes | str):
            return output
        if self._output_type is None and not holds_an_object(output):
            return cast("bytes", output)  # It is checked with every other output.
        try:
            return typed.to_json(output)
        except ValueError as error:
            raise Mistake(f"the workflow's output cannot be recorded: {error}") from None

    def _configure(self, config: Config) -> Config:
        """This class's settings, given the runner's."""
        if isinstance(self._function, Workflow):
            config = self._function._configure(config)
        return attrs.evolve(config, **self._settings)


def as_workflow(function: WorkflowFunction) -> Workflow:
    return function if isinstance(function, Workflow) else Workflow(function)


def _json_types(function: WorkflowFunction) -> list[Any]:
    """The annotations of the input and the output, where they ask for JSON."""
    signature = inspect.signature(function, follow_wrapped=False)
    if inspect.Parameter.VAR_POSITIONAL in [p.kind for p in signature.parameters.values()][:2]:
        signature = inspect.signature(function)  # A decorator that passes its arguments on.
    elif hasattr(function, "__wrapped__"):
        # A decorator that names the input may parse it, and these annotations are not its own.
        return [None, None]
    input = [p.annotation for p in signature.parameters.values()][1:2]
    annotations = (input[0] if input else signature.empty, signature.return_annotation)
    code = inspect.unwrap(getattr(function, "func", function))
    scope = getattr(code, "__globals__", None) or vars(inspect.getmodule(code) or inspect)
    return [None if one is signature.empty else typed.json_type(one, scope) for one in annotations]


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
