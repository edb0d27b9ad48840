"""Giving two sides the same seeded operations, and stopping at the first difference."""

import json
import math
import random
import sys
from collections import Counter
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from unittest import mock

from fake_runner.tests.differential.family import family
from fake_runner.tests.differential.programs import EVENTS, IDS, MAX_ATTEMPTS, Programs
from fake_runner.tests.differential.sides import Side
from wkflow._core import wire
from wkflow_runner import Component, Config, Workflow
from wkflow_runner._build import build_workflow

_ENV = {"PLACE": "here"}
_PAYLOADS = (b"", b"\xff\x00", b'{"weight": 1}', b'{"weight": 2}', b'{"weight": "heavy"}')
_WEIGHTS = {"start": 10, "status": 42, "event": 14, "cancel": 3, "advance": 24, "stray": 1}
_LONGEST_ADVANCE_MS = 400_000


def compare_stores(seed, count, folder):
    """A runner in memory against one on a file that is opened again and again."""
    options = {"config": Config(**_settings(seed)), "env": {"family": _ENV}}
    with (
        closing(Side(family, retries_held=True, **options)) as memory,
        closing(Side(family, db=folder / f"{seed}.db", **options)) as file,
    ):
        weights = _WEIGHTS | {"reopen": 4, "records": 3, "fork": 3}
        return compare(memory, file, seed, count, weights)


def compare_live_runs(seed, count, folder):
    """A runner that replays against one that keeps every run alive, for odd seeds on a file."""
    options = {"config": Config(**_settings(seed)), "env": {"family": _ENV}}
    db = folder / f"{seed}.db" if seed % 2 else None
    with (
        closing(Side(family, **options)) as replaying,
        closing(Side(family, db=db, **options)) as alive,
    ):
        alive.runner.core.live_runs.least_positions = 0
        return compare(replaying, alive, seed, count, _WEIGHTS | {"records": 3}, changes_code=False)


def build_family():
    """As a lone module, so that no change to another test calls for a new build."""
    with mock.patch("sys.path", [*sys.path, str(Path(__file__).parent)]):
        return build_workflow("family", "family")


def compare_with_component(seed, count, folder, path):
    """The function against its component.

    For one seed in eight that is on a file. For one in four its idle actors lose their memory as
    usual; for the others they keep it, which is several times quicker and shows what lingers there.
    """
    from wkflow_runner._wasm import actor_class  # It needs wasmtime.

    idle_ms = actor_class.IDLE_MS if seed % 4 == 2 else math.inf
    settings = _settings(seed)
    env = {f"WKFLOW_{name.upper()}": json.dumps(value) for name, value in settings.items()}
    db = folder / f"{seed}.db" if seed % 8 == 1 else None
    with (
        mock.patch.object(actor_class, "IDLE_MS", idle_ms),
        closing(Side(family, config=Config(**settings), env={"family": _ENV})) as python,
        closing(Side(Component(path, env=env | _ENV), db=db)) as component,
    ):
        return compare(python, component, seed, count, _WEIGHTS | {"reopen": 1})


def compare_with_workers(seed, count, folder, path):
    """The function against a worker that runs it for the keeper at ``path``."""
    from wkflow_runner._testing.workers import WorkerInProcess, keeper_env

    config = Config(**_settings(seed))
    with (
        closing(Side(family, config=config, env={"family": _ENV}, lease_ms=1_000)) as python,
        closing(Side(Component(path, env=keeper_env()), lease_ms=1_000)) as keeper,
    ):
        workflows = {"family": Workflow(family)}
        keeper.worker = WorkerInProcess(keeper.runner, workflows, config, family=_ENV)
        return compare(python, keeper, seed, count, _WEIGHTS, changes_code=False)


def compare(left, right, seed, count, weights, *, changes_code=True):
    """Raise `AssertionError` at a difference, or count what the operations led to."""
    operations, tally = _Operations(seed, weights, changes_code), Counter()
    for number in range(count):
        operation = operations.next(left.runner.now())
        reply, executions = seen = left.perform(operation)
        texts = left.renamed(seen), right.renamed(right.perform(operation))
        if texts[0] != texts[1]:
            start = max(_first_difference(*texts) - 300, 0)
            both = "\n\n".join(text[start : start + 900] for text in texts)
            raise AssertionError(f"seed {seed}, operation {number}: {operation!r:.200}\n\n{both}")
        tally["operations"] += 1
        tally["executions"] += len(executions)
        tally.update(_kinds(executions))
        if operation[0] == "records":
            tally["progress"] += sum(instance.progress is not None for instance, _ in reply[1])
        elif operation[2:4] == wire.PROGRESS:
            tally["calls for progress"] += 1
        elif operation[0] == "call" and reply[0] == 200 and reply[1]:
            operations.statuses[operation[1]] = status = wire.decode_status(reply[1])
            tally[f"status {status.state}"] += 1
            tally["held"] += status.is_held
        elif operation[0] == "call" and reply[0] == 404:
            operations.statuses.pop(operation[1], None)
    return tally


def _first_difference(left, right):
    return next(i for i, pair in enumerate(zip_longest(left, right)) if pair[0] != pair[1])


def _kinds(executions):
    for _, name, _, what, _, _, _, seen, _ in executions:
        yield f"attempts that {what}"
        yield f"attempts of {name.replace(':', ' ').split()[0]}"
        if not name.startswith("undo:"):
            yield from (f"attempts after {text.partition(':')[0]}" for text in seen)


def _settings(seed):
    return {
        "max_attempts": MAX_ATTEMPTS,
        "backoff_base_ms": 7_001,
        "retention_ms": 150_001,
        "run_budget_ms": 0 if seed % 3 == 0 else 20_000,
        "stale_wake_at": seed % 5 == 0,
        "hold": seed % 7 > 1,
    }


class _Operations:
    """They lean towards what the latest statuses call for, so that programs get far."""

    def __init__(self, seed, weights, changes_code):
        self.statuses = {}
        self._chance = random.Random(seed)
        self._weights = weights
        one_attempt_a_run = _settings(seed)["run_budget_ms"] == 0
        self._programs = Programs(
            self._chance, one_attempt_a_run=one_attempt_a_run, changes_code=changes_code
        )

    def next(self, now):
        chance = self._chance
        [kind] = chance.choices(list(self._weights), list(self._weights.values()))
        live = [id for id, status in self.statuses.items() if not status.is_finished]
        id = chance.choice([*IDS, *self._programs.child_ids[-3:], *live * 6])
        status = self.statuses.get(id)
        match kind:
            case "start" if chance.randrange(20) == 0:
                return "call", chance.choice(IDS), *wire.START, b'{"label": 1}'
            case "start":
                program = json.dumps(self._programs.program()).encode()
                return "call", chance.choice(IDS), *wire.START, program
            case "status" if chance.randrange(8) == 0:
                return "call", id, *wire.PROGRESS, b""
            case "status":
                return "call", id, *wire.STATUS, b""
            case "cancel":
                return "call", id, *wire.CANCEL, b""
            case "stray":
                return "call", id, "POST", chance.choice(["/", wire.event_route(b"")[1] + "f"]), b""
            case "event":
                awaited = status.waiting_for if status else []
                name = chance.choice([*EVENTS, *awaited * 3]).encode()
                return "call", id, *wire.event_route(name), chance.choice(_PAYLOADS)
            case "advance":
                left = ((status and status.wake_at) or 0) - now
                if 0 < left < _LONGEST_ADVANCE_MS:
                    return "advance", left - chance.randrange(2)
                return "advance", self._programs.duration() // chance.choice([1, 4, 20])
            case "fork":
                return "fork", id, chance.choice(IDS), chance.randrange(6)
        return (kind,)
