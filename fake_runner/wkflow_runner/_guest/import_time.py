"""What a module takes from its surroundings as it is imported: chance, time and the environment.

That happens once, in the build, and every instance then starts from the same memory.
"""

from __future__ import annotations

import contextlib
import importlib.machinery
import os
import random
import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType
from typing import Any, NamedTuple

# Every random value of the standard library comes through one of these.
_SOURCES_OF_CHANCE: dict[Any, tuple[str, ...]] = {
    os: ("urandom",),
    random: ("_urandom", "random", "getrandbits"),
    random.Random: ("seed", "random", "getrandbits"),
}
_SAME_CHANCE = (
    "draws a random value as it is imported, which would be the same in every instance; "
    "draw it in a step"
)
_SAME_TIME = (
    "reads the time as it is imported, which would be that of the build in every instance; "
    "use wf.now(), or read it in a step"
)
_CLOCKS = (time.time, time.time_ns, time.strftime)
_CLOCKS_OF_DATES = ("now", "utcnow", "today")  # Of `datetime`, and of the libraries like it.
_CLOCKS_UNLESS_GIVEN_A_TIME = (time.localtime, time.gmtime, time.ctime, time.asctime)
_MONITOR = 4  # Any tool's number that Python has not reserved.


class Refusal(NamedTuple):
    frames: Sequence[tuple[str, int | None]]
    """Each file and line, from the outermost."""
    text: str


class ImportTime:
    def __init__(self, own_modules: Collection[str], env: Callable[[str], str | None]) -> None:
        self.refusals: list[Refusal] = []
        self._own_modules = own_modules
        self._env = env
        self._is_over = False
        self._unseeded: set[random.Random] = {vars(random)["_inst"]}
        self._variables: dict[str, str] = {}
        """Those that a library found unset, each with that library's module."""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Notice random draws, and generators that are made with no seed."""
        originals = [
            (owner, name, getattr(owner, name))
            for owner, names in _SOURCES_OF_CHANCE.items()
            for name in names
        ]
        for owner, name, function in originals:
            setattr(owner, name, self._watched(function, is_method=owner is random.Random))
        try:
            yield
        finally:
            for owner, name, function in originals:
                setattr(owner, name, function)

    @contextlib.contextmanager
    def watching_clocks(self) -> Iterator[None]:
        """Notice the user's own calls of a clock. Libraries, such as logging, make harmless ones.

        `datetime.now` cannot be replaced, so Python is asked to tell of each call in that code.
        """
        monitoring, loader = vars(sys)["monitoring"], importlib.machinery.SourceFileLoader
        get_code = loader.get_code

        def watch(code: CodeType) -> None:
            monitoring.set_local_events(_MONITOR, code, monitoring.events.CALL)
            watched.append(code)
            for inner in code.co_consts:
                if isinstance(inner, CodeType):
                    watch(inner)

        def get_watched_code(this: Any, name: str) -> CodeType | None:
            if (code := get_code(this, name)) and name in self._own_modules:
                watch(code)
            return code

        def on_call(code: CodeType, offset: int, function: Any, first: object) -> None:
            if self._is_clock(function, has_argument=first is not monitoring.MISSING):
                self._refuse(_SAME_TIME)

        watched: list[CodeType] = []
        monitoring.use_tool_id(_MONITOR, "wkflow")
        monitoring.register_callback(_MONITOR, monitoring.events.CALL, on_call)
        loader.get_code = get_watched_code  # type: ignore[assignment]
        try:
            yield
        finally:
            del loader.get_code
            for code in watched:
                monitoring.set_local_events(_MONITOR, code, 0)

    def end(self) -> None:
        """Call it in each new instance, before the user's code."""
        self._is_over = True
        for generator in self._unseeded - {vars(random)["_inst"]}:  # componentize-py seeds that.
            generator.seed()
        for name, module in self._variables.items():
            if self._env(name) is not None:
                raise RuntimeError(
                    f"{name} is set, but {module} read it during the build, when it was not: "
                    "unset it, and pass its value to the library in a step"
                )

    def install_environment(self) -> None:
        """Make ``os.environ`` give the values of the class's environment."""
        look_up = self._look_up

        class Environment(type(os.environ)):  # type: ignore[misc]
            def __getitem__(self, name: str | bytes) -> Any:
                with contextlib.suppress(KeyError):
                    return super().__getitem__(name)
                if (value := look_up(os.fsdecode(name))) is None:
                    raise KeyError(name)
                return self.decodevalue(os.fsencode(value))

            def __bool__(self) -> bool:
                return True

            def __iter__(self) -> Any:
                if not _is_standard(_asker()):  # Such as urllib, which looks for a proxy.
                    raise RuntimeError("a component cannot list its environment; ask by name")
                return super().__iter__()

        os.environ.__class__ = os.environb.__class__ = Environment

    def _look_up(self, name: str) -> str | None:
        module = _asker()
        if _is_standard(module):
            return None
        if self._is_over:
            return self._env(name)
        if module in self._own_modules:
            text = (
                f"reads {name} as it is imported, when there is no environment; read it in a step"
            )
            self._refuse(text)
        else:
            self._variables[name] = module
        return None

    def _is_clock(self, function: Any, has_argument: bool) -> bool:
        if not isinstance(function, BuiltinFunctionType | FunctionType | MethodType):
            return False
        if getattr(function, "__name__", "") in _CLOCKS_OF_DATES:
            return function.__module__ not in self._own_modules
        return function in _CLOCKS or (function in _CLOCKS_UNLESS_GIVEN_A_TIME and not has_argument)

    def _watched(self, function: Callable[..., Any], is_method: bool) -> Callable[..., Any]:
        def watched(*args: Any, **options: Any) -> Any:
            if function.__name__ == "seed":
                has_seed = (*args, options.get("a"))[1] is not None
                (self._unseeded.discard if has_seed else self._unseeded.add)(args[0])
            elif not self._is_over and (not is_method or args[0] in self._unseeded):
                imported = next(one for one, _ in _stack() if one.f_code.co_name == "<module>")
                module = imported.f_globals.get("__name__", "")
                if not (_is_standard(module) or module.startswith("wkflow_runner.")):
                    self._refuse(_SAME_CHANCE)
            return function(*args, **options)

        return watched

    def _refuse(self, text: str) -> None:
        frames = [(frame.f_code.co_filename, line) for frame, line in _stack()]
        self.refusals.append(Refusal(frames[::-1], text))


def _stack() -> list[tuple[FrameType, int]]:
    """From the innermost frame outwards."""
    return list(traceback.walk_stack(sys._getframe(1)))


def _asker() -> str:
    """The module for which ``os.environ`` is being used.

    Standard code that does not name it, such as a ``ChainMap``, was handed it by its caller.
    """
    for frame, _ in _stack():
        module = frame.f_globals.get("__name__", "")
        names_it = not {"environ", "getenv"}.isdisjoint(frame.f_code.co_names)
        if module not in (__name__, "os", "posixpath") and (names_it or not _is_standard(module)):
            return str(module)
    return "os"


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names
