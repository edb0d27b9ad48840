"""The trial of three workers behind the gateway, with the keeper as the class ``orders``."""

from __future__ import annotations

import itertools
import random
import signal
import threading
from contextlib import closing

from soak import deploys, served
from soak.faults import NO_ANSWER
from soak.process import Process
from soak.proxy import Proxy
from soak.records import Stopped
from soak.trial import Fault, Trial

FAULTS_PER_ORDER = 25
"""One is a kill or a pause. The others are dropped replies, of which an order has rather more."""

_WORKERS = 3
_LEASE_S = 3
_TURNS = ("pause", "kill", "host", "pause", "kill", "pause", "pause", "kill", "pause", "kill")


def _disturb(trial: Trial, times: int) -> None:
    proxy = Proxy(trial.runner.port, random.Random(trial.chance.random()))
    trial.held.enter_context(closing(proxy))
    workers = _start_workers(trial, proxy.url)
    bad_versions = itertools.cycle(deploys.VERSIONS)
    moments = trial.moments(-(-times // FAULTS_PER_ORDER))
    for _, turn in zip(moments, itertools.cycle(_TURNS)):
        worker = trial.chance.choice(workers)
        if turn == "host":
            # From here on, the first worker has bad code beside the others' good.
            workers[0].kill()
            deploys.deploy(next(bad_versions), workers[0], trial.kill())
            trial.runner.start()
            workers[0].start()
            trial.traffic.drain()
        elif turn == "kill":
            worker.kill()
            trial.traffic.pause()
            worker.start()
            trial.counts["kills of a worker"] += 1
        else:
            worker.send(signal.SIGSTOP)
            pause_s = _LEASE_S * trial.chance.uniform(0.5, 2)
            waking = threading.Timer(pause_s, worker.send, [signal.SIGCONT])
            waking.start()
            trial.held.callback(waking.cancel)
            trial.counts["pauses of a worker"] += 1
    trial.let_orders_end()
    for worker in workers:
        worker.send(signal.SIGCONT)
        worker.stop()
    trial.counts["replies dropped"] = proxy.dropped
    if (total := trial.counts.total() + len(trial.killed_at)) < times:
        raise Stopped(f"the orders ended after only {total} faults")
    held = (trial.runner.folder / "worker.log").read_text().count(": held: ")
    if not held and times >= FAULTS_PER_ORDER * len(_TURNS):  # A short trial may end too soon.
        raise Stopped("no run met the bad code")
    trial.counts["runs that bad code held"] = held
    trial.claims, trial.commits = proxy.claims, proxy.commits


def _start_workers(trial: Trial, gateway_url: str) -> list[Process]:
    folder = trial.runner.folder
    arguments = [served.SAGA, "--env=orders=orders.env", f"--url={gateway_url}", "--max-runs=3"]
    workers = [
        trial.held.enter_context(closing(Process("worker", folder, arguments + served.RETRIES)))
        for _ in range(_WORKERS)
    ]
    urls = ",".join(worker.url for worker in workers)
    (folder / "keeper.env").write_text(f"WKFLOW_WORKER_URL={urls}\nWKFLOW_LEASE_MS={_LEASE_S}000\n")
    trial.runner.stop()
    trial.runner.arguments += ["--env=orders=keeper.env"]
    trial.runner.arguments += [f"--allow-outbound=127.0.0.1:{worker.port}" for worker in workers]
    trial.runner.start()
    for worker in workers:
        worker.start()
    return workers


# With all lanes, their polling would keep the host too busy to answer within a lease.
FAULTS = Fault("faults among workers", _disturb, NO_ANSWER, served.keeper, lanes_each=2)
