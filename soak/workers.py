"""The trial of three workers behind the gateway, with the keeper as the class ``orders``."""

from __future__ import annotations

import itertools
import random
import signal
import threading
from contextlib import closing

from soak import served
from soak.faults import NO_ANSWER
from soak.process import Process
from soak.proxy import Proxy
from soak.trial import Fault, Trial

FAULTS_AT_A_MOMENT = 10
"""A kill or a pause, and nine dropped replies."""

_WORKERS = 3
_LEASE_S = 2
_BAD_DEPLOY_CHANCE = 0.5
_TURNS = ("pause", "kill", "host", "pause", "kill", "pause", "pause", "kill", "pause", "kill")


def _disturb(trial: Trial, times: int) -> None:
    proxy = Proxy(trial.runner.port, random.Random(trial.chance.random()))
    trial.held.enter_context(closing(proxy))
    workers = _start_workers(trial, proxy.url)
    moments = trial.moments(-(-times // FAULTS_AT_A_MOMENT))
    for _, turn in zip(moments, itertools.cycle(_TURNS)):
        proxy.to_drop += FAULTS_AT_A_MOMENT - 1
        worker = trial.chance.choice(workers)
        if turn == "host":
            trial.kill()
            trial.runner.start()
            trial.traffic.drain()
        elif turn == "kill":
            worker.kill()
            trial.traffic.pause()
            # One of them may come back with a bug, as in a rolling deploy.
            is_bad = worker is workers[0] and trial.chance.random() < _BAD_DEPLOY_CHANCE
            worker.arguments[0] = "orders=soak.deploys:raises" if is_bad else served.SAGA
            worker.start()
            trial.counts.update({"kills of a worker": 1, "workers deployed with a bug": is_bad})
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
    trial.claims, trial.commits = proxy.claims, proxy.commits


def _start_workers(trial: Trial, gateway_url: str) -> list[Process]:
    folder = trial.runner.folder
    arguments = [served.SAGA, "--env=orders=orders.env", f"--url={gateway_url}", "--max-runs=4"]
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


FAULTS = Fault("faults among workers", _disturb, NO_ANSWER, served.keeper)
