"""``python -m soak``: run a trial for each fault, and judge it."""

from __future__ import annotations

import argparse
import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from soak import evidence, faults, trial, workers
from soak.invariants import INVARIANTS
from soak.records import Records, Stopped
from soak.traffic import CLIENTS, open_lanes
from soak.trial import Fault
from wkflow._core.command import run_command
from wkflow_conformance._driver import Crash
from wkflow_runner import DatabaseError

_ORDERS_PER_KILL = 10
_FEWEST_ORDERS = 64
_SAGAS_PER_KILL = 3
_FEWEST_SAGAS = 32
_FEWEST_ON_WORKERS = 8
_SAGAS_PER_DEPLOY = 24
_KILLS_TO_HIT_EVERYTHING = 100
_DEPLOYS_TO_HIT_EVERYTHING = 20
_FAULTS_TO_HIT_EVERYTHING = 500
_SHOWN_VIOLATIONS = 10


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parse(arguments)
    trials = _trials(args)
    try:
        with open_lanes() as lanes:
            for fault, times, orders, must_hit in [trials[name] for name in args.only or trials]:
                print(f"{fault.name}: {times}, orders: {orders}, seed: {args.seed}", flush=True)
                folder, began = Path(tempfile.mkdtemp(prefix="wkflow-soak-")), time.monotonic()
                try:
                    records = trial.run(fault, times, orders, args.seed, lanes, folder)
                    passed = judge(records, must_hit)
                except (Stopped, DatabaseError) as problem:
                    passed = _verdict("the trial reaches its end", [str(problem)])
                if not passed:
                    print(f"The database, the ledger and the runner's log are in {folder}")
                    return 1
                shutil.rmtree(folder)
                print(f"  took {time.monotonic() - began:.0f} s, with a clean shutdown\n")
    except Crash as crash:
        print(f"a client's driver cannot be used: {crash}\n{crash.stderr}", file=sys.stderr)
        return 2
    return 0


def _trials(args: argparse.Namespace) -> dict[str, tuple[Fault, int, int, list[str]]]:
    """Each with how many times its fault comes, its orders, and what the fault must hit."""

    def hits(kills: int, *also: str) -> list[str]:
        more = [evidence.CUT_ATTEMPTS, evidence.REPEATED_EFFECTS, evidence.OUTLASTED, *also]
        return [evidence.KILLS_DURING_CALLS, *(more if kills >= _KILLS_TO_HIT_EVERYTHING else [])]

    def sagas(fault: Fault, kills: int) -> tuple[Fault, int, int, list[str]]:
        cuts = (evidence.CUT_ITEMS, evidence.CUT_UNDOS, evidence.CUT_CHILD_STARTS)
        orders = max(kills * _SAGAS_PER_KILL, _FEWEST_SAGAS)
        return fault, kills, orders, [evidence.UNDONE, *hits(kills, *cuts)]

    of_deploys, of_workers = [evidence.HELD], [evidence.DROPPED]
    if args.deploys >= _DEPLOYS_TO_HIT_EVERYTHING:
        of_deploys += [evidence.HELD_MISFITS, evidence.HELD_UNDOS]
    if args.faults >= _FAULTS_TO_HIT_EVERYTHING:
        of_workers += [evidence.CUT_ATTEMPTS, evidence.UNDONE, evidence.STALE_COMMITS]
    deployed = max(args.deploys * _SAGAS_PER_DEPLOY, _FEWEST_SAGAS)
    worked = max(args.faults // workers.FAULTS_PER_ORDER, _FEWEST_ON_WORKERS)
    fewer_orders, outages = max(args.orders // 5, _FEWEST_ORDERS), max(args.kills // 20, 1)
    return {
        "kills": (faults.KILLS, args.kills, args.orders, hits(args.kills, evidence.LOST_REPLIES)),
        "disk": (faults.FULL_DISK, outages, fewer_orders, [evidence.REFUSED]),
        "lock": (faults.LOCKED_DATABASE, outages, fewer_orders, [evidence.REFUSED]),
        "crowd": (faults.CROWD, 1_000, fewer_orders, []),
        "stuck": (faults.STUCK_STEPS, 100, fewer_orders, []),
        "sagas": sagas(faults.SAGA_KILLS, args.kills),
        "component": sagas(faults.COMPONENT_KILLS, args.component_kills),
        "deploys": (faults.BAD_DEPLOYS, args.deploys, deployed, of_deploys),
        "workers": (workers.FAULTS, args.faults, worked, of_workers),
    }


def judge(records: Records, must_hit: Sequence[str]) -> bool:
    """Print what happened and which checks hold. True if all do."""
    by_client = Counter(c.client for c in records.calls if c.action == "start" and not c.error)
    instances = (history.instance for history in records.histories.values())
    by_state = Counter(i.state for i in instances if i.parent is None)
    for counts in (by_client, by_state):
        print("  " + ", ".join(f"{name} {count}" for name, count in sorted(counts.items())))
    found = evidence.evidence(records)
    for name, count in (+found).items():
        print(f"  {count:6}  {name}")
    missed = [f"no {name}" for name in must_hit if not found[name]]
    missed += [f"no order from {client}" for client in CLIENTS if not by_client[client]]
    verdicts = [_verdict("the trial tested what it is meant to", missed)]
    verdicts += [_verdict(name, list(check(records))) for name, check in INVARIANTS.items()]
    return all(verdicts)


def _verdict(claim: str, violations: Sequence[str]) -> bool:
    print(f"  FAILED  {claim} ({len(violations)})" if violations else f"      ok  {claim}")
    for violation in itertools.islice(violations, _SHOWN_VIOLATIONS):
        print(f"            {violation}")
    return not violations


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m soak",
        description="Drive orders from the Python, C, Zig and Go clients while the runner is "
        "killed; then, with a fifth of the orders each, under a full disk, a locked database, "
        "1,000 idle and slow connections, and steps that never return; then sagas under kills, "
        "as Python and as a built component, under bad deploys, and on workers. Needs Linux.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    seed_help = "picks the orders and the moments of the faults; timing still varies"
    parser.add_argument("--seed", type=int, default=1, metavar="N", help=seed_help)
    parser.add_argument("--orders", type=int, default=2_400, metavar="N", help="under the kills")
    parser.add_argument("--kills", type=int, default=200, metavar="N", help="with SIGKILL")
    parser.add_argument("--component-kills", type=int, default=500, metavar="N", help="of its host")
    parser.add_argument("--deploys", type=int, default=20, metavar="N", help="each rolled back")
    parser.add_argument("--faults", type=int, default=1_000, metavar="N", help="among workers")
    names = ("kills", "disk", "lock", "crowd", "stuck", "sagas", "component", "deploys", "workers")
    parser.add_argument("--only", action="append", choices=names, help="run just these trials")
    args = parser.parse_args(arguments)
    if min(args.kills, args.component_kills, args.deploys, args.faults) < 1:
        parser.error("the numbers of kills, deploys and faults must be 1 or more")
    least = max(args.kills * _ORDERS_PER_KILL, _FEWEST_ORDERS)
    if args.orders < least:
        parser.error(f"--orders must be {least} or more, so that every kill has work to hit")
    if sys.platform != "linux":
        parser.error("it needs Linux, to limit the files of another process and reserve its port")
    return args


if __name__ == "__main__":
    sys.exit(run_command(main))
