"""The modules that a user edits, as against Python's own, installed packages and wkflow."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

_OURS = ("__main__", "wkflow", "wkflow_runner", "wasmkeep")
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_INSTALLED = {"site-packages", "dist-packages"}


def source_files() -> set[Path]:
    return {place for place in _places().values() if place.suffix == ".py"}


@contextlib.contextmanager
def imported_afresh() -> Iterator[None]:
    """Inside it, importing the user's modules runs them anew. An exception brings the old back."""
    old = {name: sys.modules.pop(name) for name in _places()}
    importlib.invalidate_caches()
    try:
        yield
    except BaseException:
        for name in _places():
            del sys.modules[name]
        sys.modules.update(old)
        raise


def _places() -> dict[str, Path]:
    """Each module's source, or its folder if it is a package with no ``__init__.py``."""
    places = {}
    for name, module in sys.modules.copy().items():
        spec = inspect.getattr_static(module, "__spec__", None)  # A lazy module stays unloaded.
        if spec is None or name.partition(".")[0] in _OURS:
            continue
        if spec.has_location:
            place = spec.origin if spec.origin.endswith(".py") else None
        else:
            try:
                place = next(iter(spec.submodule_search_locations or ()), None)
            except KeyError:  # It asks its parent package, which failed to import.
                place = None
        if place is not None and is_the_users(place):
            places[name] = Path(place)
    return places


@functools.cache
def is_the_users(place: str) -> bool:
    path = Path(place)
    return _INSTALLED.isdisjoint(path.parts) and not path.is_relative_to(_STANDARD_LIBRARY)
