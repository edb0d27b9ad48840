"""Try each change against the cases, and fail if one survives that survivors.toml does not explain.

Usage: python -m conformance.mutation [TEXT...], for only the changes with some TEXT in their name.
"""

from __future__ import annotations

import compileall
import importlib.util
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import wkflow
from conformance.mutation.changes import Change, changes
from wkflow_conformance._cases.loading import load_cases
from wkflow_conformance._cases.model import Case
from wkflow_conformance._clients import Client
from wkflow_conformance._files import read_toml
from wkflow_conformance._results import Verdict
from wkflow_conformance._running import Drivers, Options, run_case

HERE = Path(__file__).parent
PACKAGE = Path(wkflow.__file__).parent

# Each module, and the rules or groups whose cases are tried against it.
MODULES = {
    "_core/address.py": {"A"},
    "_core/bodies.py": {"Q1", "W4", "X5"},
    "_core/call.py": {"E9", "H7", "W3"},
    "_core/endpoint.py": {"H1", "H9"},
    "_core/errors.py": {"E1", "E2", "E3", "E4", "E5", "E6", "E7", "H4", "W4", "X"},
    "_core/token.py": {"H1"},
    "_core/wire.py": {"Q", "S", "W1", "X"},
    "_operations.py": {"A5", "E3", "Q", "W", "X"},
    "_transports/attempts.py": {"E9", "H6", "H7", "H8", "X4"},
    "_transports/response.py": {"H2", "H3", "H4", "H5", "H7"},
}
# What only a server uses.
NOT_IN_A_DRIVER = ("encode_status", "encode_progress", "operation_of")

_OPTIONS = Options(jobs=1, timeout_s=25)


def named_changes(module: str) -> Iterator[tuple[str, Change]]:
    """A name has no line number, so that it outlasts other edits."""
    seen: list[str] = []
    for change in changes((PACKAGE / module).read_text()):
        if not change.scope.startswith(NOT_IN_A_DRIVER):
            name = f"{Path(module).stem}.{change.scope}: {change.text}"
            yield f"{name} (again)" if name in seen else name, change
            seen.append(name)


def first_failure(client: Client, cases: list[Case]) -> Case | None:
    with Drivers(client, _OPTIONS) as drivers:
        for case in cases:
            # A case that rests on real time may fail once on a busy machine.
            results = (
                run_case(case, drivers, _OPTIONS)[0] for _ in range(2 if case.least_ms else 1)
            )
            if all(result.verdict is not Verdict.PASSED for result in results):
                return case
    return None


def killers(module: str, chosen: dict[str, Change], root: Path) -> Iterator[Case | None]:
    """For each change, the case that kills it, if any does."""
    client = Client(
        "mutant",
        ("{python}", "-B", str(HERE / "fenced_driver.py")),
        root,
        env={"PYTHONPATH": "{root}"},
    )
    cases = [
        case
        for case in load_cases()
        if case.judges_a_client and not case.portable and "raw" not in case.needs
        if any({rule, rule[0]} & MODULES[module] for rule in case.rules)
    ]
    cases.sort(key=lambda case: (not case.is_quick, case.least_ms))
    path = root / "wkflow" / module
    Path(importlib.util.cache_from_source(str(path))).unlink()
    if failed := first_failure(client, cases):
        sys.exit(f"the unchanged client fails {failed.name}")
    for change in chosen.values():
        path.write_text(change.module)
        killer = first_failure(client, cases)
        if killer:  # The next change is near by, so this case goes to the front of its kind.
            cases.sort(key=lambda case: (bool(case.least_ms), case is not killer))
        yield killer
    shutil.copy(PACKAGE / module, path)


def explained_survivors() -> set[str]:
    groups = read_toml(HERE / "survivors.toml").each_nested("survivors", [])
    return {name for group in groups for name in group.array("changes", of=str)}


def main(texts: list[str]) -> int:
    explained = explained_survivors()
    everything = {module: dict(named_changes(module)) for module in MODULES}
    killed = survived = skipped = 0
    with tempfile.TemporaryDirectory() as root:
        shutil.copytree(PACKAGE, Path(root, "wkflow"))
        compileall.compile_dir(root, quiet=1)
        for module, named in everything.items():
            asked = {name for name in named if any(text in name for text in texts or [""])}
            chosen = {name: change for name, change in named.items() if name in asked - explained}
            skipped += len(asked & explained)
            if not chosen:
                continue
            for name, killer in zip(chosen, killers(module, chosen, Path(root)), strict=True):
                fate = f"killed by {killer.name}" if killer else "SURVIVED"
                print(f"{module}:{chosen[name].line}\t{fate}\t{name}", flush=True)
                killed, survived = killed + bool(killer), survived + (not killer)
    stale = explained.difference(*everything.values())
    for name in sorted(stale):
        print(f"survivors.toml explains a change that is no longer made: {name}")
    total = killed + survived + skipped
    print(f"{killed} of {total} killed; {skipped} known to survive; {survived} new survivors")
    return 0 if killed and not survived and not stale else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
