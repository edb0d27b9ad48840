"""Loads, while the component is built, all that its code may ask for later.

Afterwards the standard library's files are gone, and an import uses up an event's CPU time.
"""

from __future__ import annotations

import contextlib
import dis
import encodings
import gc
import importlib.util
import io
import linecache
import pkgutil
import re
import sys
import types
import warnings
from collections.abc import Iterable, Iterator

from wkflow._core.codec import converter
from wkflow._core.codec.kinds import has_fields

# Imported from C, where no scan finds them.
_IMPORTED_BY_C = ("_strptime", "_pylong", "copyreg", "unicodedata")

# Some function of the standard library imports each of these, but a workflow never needs it.
_NOT_WORTH_THEIR_SIZE = re.compile(
    r"(__main__|_pydatetime|_pydecimal|_pyrepl|doctest|pdb|pydoc|site|tkinter|unittest)\b"
)

_IMPORT_NAME = dis.opmap["IMPORT_NAME"]


def codecs() -> None:
    for module in pkgutil.iter_modules(encodings.__path__, "encodings."):
        _try_import(module.name)


def time_zones() -> None:
    """Keep every zone of the bundled ``tzdata`` in memory."""
    import zoneinfo

    loader = vars(sys.modules["zoneinfo._common"])
    zones = {}
    for key in zoneinfo.available_timezones():
        with loader["load_tzdata"](key) as file:
            zones[key] = file.read()

    def load(key: str) -> io.BytesIO:
        if key not in zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(zones[key])

    loader["load_tzdata"] = load
    vars(zoneinfo)["available_timezones"] = lambda: set(zones)


def own_modules(names: Iterable[str]) -> None:
    """Keep the user's sources for tracebacks, and have cattrs write its code for their classes."""
    for module in filter(None, map(sys.modules.get, names)):
        if file := module.__file__:
            # With no time of change, linecache never looks for the file again.
            linecache.cache[file] = (0, None, linecache.getlines(file), file)
        for found in vars(module).values():
            if isinstance(found, type) and has_fields(found):
                with contextlib.suppress(Exception):  # The workflow may never record one.
                    converter.prepare(found)


def imports_inside_functions() -> None:
    """Import what any loaded function imports, and so on, as far as it can be imported."""
    tried = {(name, "") for name in _IMPORTED_BY_C}
    scanned: set[int] = set()
    wanted = set(tried)
    while wanted:
        for name, member in sorted(wanted):
            _try_import(name, member)
        functions = [
            found
            for found in gc.get_objects()
            if type(found) is types.FunctionType and id(found) not in scanned
        ]
        scanned.update(map(id, functions))
        wanted = {
            (name, member)
            for function in functions
            for name, member in _imports(function.__code__, function.__globals__.get("__package__"))
            if not _NOT_WORTH_THEIR_SIZE.match(name)
        } - tried
        tried |= wanted


def _imports(code: types.CodeType, package: str | None) -> Iterator[tuple[str, str]]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _imports(constant, package)
    if _IMPORT_NAME not in code.co_code[::2]:
        return
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opcode == _IMPORT_NAME:
            with contextlib.suppress(ImportError):  # It reaches above its package.
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from ((name, member) for member in members.argval or ("",))


def _try_import(name: str, member: str = "") -> None:
    # What fails here fails the same way when the function runs, and may be expected to.
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Importing the member by its full name would replace an attribute that has that name.
        __import__(name, fromlist=[member] if member else [])
