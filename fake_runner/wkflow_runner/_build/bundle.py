"""Gathers the files that go into a component, by following imports from its first modules."""

from __future__ import annotations

import itertools
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from wkflow_runner._build.findings import Finding, Place, check_uses, why_unusable
from wkflow_runner._build.modules import Installed, Module, files_in, find_module
from wkflow_runner._build.scan import Import, Scan

LIBRARIES = "site-packages/"
"""By this folder's name, a failure's place tells a library's code from the user's."""

_OURS = ("wkflow", "wkflow_runner", "wasmkeep")
_GENERATED = (
    "__main__",
    "wit_world",
    "componentize_py_runtime",
    "componentize_py_types",
    "own_memory",
)
# The rest of our code imports inside a function only what a component cannot use.
_OURS_WITH_LATE_IMPORTS = ("wkflow._core.codec", "wkflow_runner._engine", "wkflow_runner._instance")
# httpx would use these to connect, which `_guest.outgoing` does in their place.
_REPLACED = ("httpcore", "certifi")
# With those that a component's Python has, and an older one that builds does not.
_STANDARD_NAMES = {*sys.stdlib_module_names, "annotationlib", "compression", "tomllib"}
_STANDARD_LIBRARY = Path(os.__file__).parent
_FILE_NAME = re.compile(r"(\./)?(\w[\w .,+@()-]*(/|$))+")  # Neither hidden nor above the module.


class Need(NamedTuple):
    """The import in the user's own code that cannot work without some module."""

    place: Place
    module: str


class Bundle:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        """By their paths in the component."""
        self.modules: dict[str, Module] = {}
        """By their paths in the component."""
        self.nearby: set[str] = set()
        """The files that the user's modules could reach by a computed name, or by a listing."""
        self.findings: list[Finding] = []
        self.late_imports: list[tuple[str, tuple[str, ...], tuple[str, int]]] = []
        """What the user's functions import, as a module and its members, and where."""
        self._own_tops: set[str] = set()
        self._followed: set[tuple[str, bool]] = set()
        self._installed = Installed()
        self._queue: list[tuple[Module, Need | None]] = []

    def add(self, name: str, *, is_users: bool = False) -> None:
        """Take this module, and all that it imports."""
        if is_users and name.partition(".")[0] not in _OURS:
            self._own_tops.add(name.partition(".")[0])
            self._check_name(name.partition(".")[0])
        self._queue += [(module, None) for module in _with_parents(name)]
        while self._queue:
            self._take(*self._queue.pop(0))

    def _take(self, module: Module, need: Need | None) -> None:
        is_own = self._is_own(module)
        # A module that was optional at first is looked at again if it turns out to be needed.
        seen = (module.name, is_own or need is not None)
        if seen in self._followed or module.file is None or module.is_native:
            return
        self._followed.add(seen)
        folder = "" if is_own else LIBRARIES
        source = self.files[folder + module.bundled_as] = module.file.read_bytes()
        self.modules[folder + module.bundled_as] = module
        parent = find_module(module.name.rpartition(".")[0]) if "." in module.name else None
        if module.top not in _OURS and (parent is None or parent.file is None):
            self.files |= {folder + path: file.read_bytes() for path, file in module.contents()}
            if not is_own:
                self.files |= {
                    folder + path: text for path, text in self._installed.metadata(module.top)
                }

        package = module.name if module.folders else module.name.rpartition(".")[0]
        try:
            scan = Scan(source, str(module.file), package)
        except SyntaxError as error:
            if is_own:
                place = Place(module.name, module.file, error.lineno or 1)
                self.findings.append(Finding(place, f"SyntaxError: {error.msg}"))
            return
        if is_own:
            self.findings += check_uses(module.name, module.file, scan)
            names = list(filter(_FILE_NAME.fullmatch, scan.strings))
            bundled_folder = Path(module.bundled_as).parent
            self._take_files_named(names, module.file.parent, bundled_folder)
            self._note_nearby(module.file.parent, "*", bundled_folder)
            if any(use.name.startswith("importlib.metadata.") for use in scan.uses):
                self.files.update(self._installed.metadata_named([module.top, *scan.strings]))
        for found in scan.imports:
            place = Place(module.name, module.file, found.line)
            if found.optional or (found.in_function and not is_own):
                if is_own or self._may_come_to_use(module, found):
                    self._follow(module, found, place, None)
            else:
                self._follow(module, found, place, Need(place, found.module) if is_own else need)

    def _follow(self, importer: Module, found: Import, place: Place, need: Need | None) -> None:
        top = found.module.partition(".")[0]
        if top in _GENERATED or (importer.top == "httpx" and top in _REPLACED):
            return
        if self._is_own(importer):
            self._check_name(top)
        if need and (why := why_unusable(found.module)):
            self._report(need, place, found.module, f"but {why}")
            return
        if found.in_function and self._is_own(importer) and not found.optional:
            where = (importer.bundled_as, found.line)
            self.late_imports.append((found.module, found.members, where))
        if top in sys.stdlib_module_names:
            if top == "zoneinfo":
                self._queue += [(module, None) for module in _with_parents("tzdata")]
            return

        modules = _with_parents(found.module)
        if need and not modules and place == need.place:
            self._report(need, place, found.module, "which is not installed")
        modules += filter(None, (find_module(f"{found.module}.{name}") for name in found.members))
        if found.module == "wkflow_runner":  # It loads each public name when that is first used.
            names = sys.modules[top].__all__ if found.members == ("*",) else found.members
            homes = filter(None, map(sys.modules[top]._HOMES.get, names))
            modules += [module for home in homes for module in _with_parents(f"{top}.{home}")]
        for module in modules:
            if need and module.is_native:
                why = "which is native code; a component holds only pure Python"
                self._report(need, place, module.name, why)
            self._queue.append((module, need))

    def _check_name(self, top: str) -> None:
        """The fake looks in the user's folder first, and a component in its standard library."""
        module = find_module(top) if top in _STANDARD_NAMES else None
        if module is None or module.file is None or module.is_native:
            return
        if self._is_own(module) and not module.file.is_relative_to(_STANDARD_LIBRARY):
            text = "has the name of a standard module, which a component would import; rename it"
            self.findings.append(Finding(Place(top, module.file, 1), text))

    def _report(self, need: Need, place: Place, module: str, why: str) -> None:
        if any(finding.place == need.place for finding in self.findings):
            return
        through = "" if place == need.place else f"{need.module}, which at {place} imports "
        self.findings.append(Finding(need.place, f"imports {through}{module}, {why}"))

    def _may_come_to_use(self, importer: Module, found: Import) -> bool:
        """Whether to follow an import that a library makes only sometimes."""
        top = found.module.partition(".")[0]
        if importer.top in _OURS:
            return importer.name.startswith(_OURS_WITH_LATE_IMPORTS) and top != "pydantic"
        if top == importer.top or top in sys.stdlib_module_names:
            return found.module != "httpx._main"  # Its command line.
        return self._installed.requires(importer.top, top)

    def _take_files_named(self, names: list[str], folder: Path, bundled_folder: Path) -> None:
        """Such as ``HERE / "data" / "prices.csv"``, which the module reads as it is imported."""
        for name in names:
            # Unlike Path's, these tests do not raise for a name that is too long.
            if os.path.isdir(folder / name):  # noqa: PTH112
                self._take_files_named(names, folder / name, bundled_folder / name)
                self._note_nearby(folder / name, "**/*", bundled_folder / name)
            elif os.path.isfile(folder / name) and not name.endswith(".wasm"):  # noqa: PTH113
                self.files[(bundled_folder / name).as_posix()] = (folder / name).read_bytes()

    def _note_nearby(self, folder: Path, pattern: str, bundled_folder: Path) -> None:
        files = (file for file in files_in(folder, pattern) if file.suffix != ".py")
        self.nearby.update((bundled_folder / file).as_posix() for file in files)

    def _is_own(self, module: Module) -> bool:
        parts = module.file.parts if module.file else ()
        installed = "site-packages" in parts or "dist-packages" in parts
        return module.top in self._own_tops or not (installed or module.top in _OURS)


def _with_parents(name: str) -> list[Module]:
    """What importing this name runs. A last part that is no file may be an alias, as in six."""
    names = itertools.accumulate(name.split("."), "{}.{}".format)
    return list(filter(None, map(find_module, names)))
