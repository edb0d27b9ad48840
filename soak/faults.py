"""What is done to the runner while the orders go through."""

from __future__ import annotations

import itertools
import resource
import socket
import sqlite3
import threading
import time
from contextlib import closing

from soak import deploys, served
from soak.process import TOKENS
from soak.records import PATIENCE_S, Stopped
from soak.trial import Fault, Trial
from wkflow import Client
from wkflow_runner import Archive

_START_UP_KILL_CHANCE = 0.1
_REFUSALS_PER_OUTAGE = 16
_BAD_DEPLOY_S = 1
_DRIP_S = 0.2
_SPARE_DESCRIPTORS = 1_024
_SLOW_HEAD = (
    "POST /call/orders/slow/wasmkeep-workflow/v1/start HTTP/1.1\r\nhost: localhost\r\n"
    f"authorization: Bearer {TOKENS['WKFLOW_TOKEN']}\r\n"
).encode()
_BEGINNINGS = (b"", _SLOW_HEAD + b"x-slow: ", _SLOW_HEAD + b"content-length: 1000000\r\n\r\n")


def _kill(trial: Trial, times: int) -> None:
    for _ in trial.moments(times):
        trial.kill()
        if trial.chance.random() < _START_UP_KILL_CHANCE:
            # The last part of a start-up opens the database and takes up what was cut.
            trial.runner.launch()
            time.sleep(trial.runner.start_up_s * trial.chance.uniform(0.5, 1.1))
            trial.kill()
        trial.runner.start()
        # Else the lanes that back off would sleep through every life of the runner.
        trial.traffic.drain()


def _deploy_and_roll_back(trial: Trial, times: int) -> None:
    runner = trial.runner
    for _, version in zip(trial.moments(times), itertools.cycle(deploys.VERSIONS)):
        deploys.deploy(version, runner, trial.kill(in_order=True))
        runner.start()
        trial.traffic.resume()
        time.sleep(_BAD_DEPLOY_S)
        trial.kill(in_order=trial.chance.random() < 0.5)
        runner.arguments[0] = served.SAGA
        runner.start()
        trial.traffic.drain()


def _fill_disk(trial: Trial, times: int) -> None:
    """A file size limit of 0 fails each of the process's writes, and needs no privilege."""
    pid = trial.runner.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    for _ in trial.moments(times):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        _await_refusals(trial)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def _lock_database(trial: Trial, times: int) -> None:
    with closing(sqlite3.connect(trial.runner.db, timeout=0, isolation_level=None)) as other:
        for _ in trial.moments(times):
            _take_lock(other)
            _await_refusals(trial)
            other.execute("ROLLBACK")


def _take_lock(other: sqlite3.Connection) -> None:
    """SQLite's own waiting backs off so far that it would miss the gaps between commits."""
    deadline = time.monotonic() + PATIENCE_S
    while not other.in_transaction:
        try:
            other.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if time.monotonic() > deadline:
                raise Stopped(f"cannot lock the database: {error}") from None
            time.sleep(0.0001)


def _await_refusals(trial: Trial) -> None:
    """The clock bounds it, because every lane may be in a wait, which is not refused."""
    enough = trial.traffic.errors + _REFUSALS_PER_OUTAGE
    trial.traffic.wait_until(lambda: trial.traffic.errors >= enough, at_most_s=3)


def _crowd(trial: Trial, count: int) -> None:
    """A third of the connections are mute, a third drip a header, and a third drip a body."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count + _SPARE_DESCRIPTORS:
        wanted = count + _SPARE_DESCRIPTORS
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
        )
    slow = []
    for beginning in itertools.islice(itertools.cycle(_BEGINNINGS), count):
        connection = socket.create_connection(("127.0.0.1", trial.runner.port), PATIENCE_S)
        trial.held.enter_context(connection).sendall(beginning)
        if beginning:
            slow.append(connection)

    def drip() -> None:
        try:
            while not over.wait(_DRIP_S):
                for connection in slow:
                    connection.send(b"z")
        except ConnectionError:
            over.set()

    over = threading.Event()
    dripping = threading.Thread(target=drip)
    dripping.start()
    trial.held.callback(dripping.join)
    trial.held.callback(over.set)
    trial.traffic.finish()
    if over.is_set():
        raise Stopped("the runner dropped a connection that was still sending")


def _hang_steps(trial: Trial, count: int) -> None:
    token = TOKENS["WKFLOW_TOKEN"]
    with Client("stuck", url=trial.runner.url, token=token, timeout=PATIENCE_S) as client:
        for number in range(count):
            client.start(str(number))
    deadline = time.monotonic() + PATIENCE_S
    with Archive(trial.runner.db) as archive:
        while not all(history.positions for history in archive.histories("stuck")):
            if time.monotonic() > deadline:
                raise Stopped("steps that never return kept others from beginning")
            time.sleep(0.05)


NO_ANSWER = r" failed: (could not connect|connection broke)"
_REFUSED = r"^refused \(500\): the database could not be written: "

KILLS = Fault("kills", _kill, NO_ANSWER)
SAGA_KILLS = Fault("kills under sagas", _kill, NO_ANSWER, served.saga)
COMPONENT_KILLS = Fault("kills of a component's host", _kill, NO_ANSWER, served.built_saga)
BAD_DEPLOYS = Fault("bad deploys", _deploy_and_roll_back, NO_ANSWER, served.saga)
FULL_DISK = Fault("full disks", _fill_disk, _REFUSED + "disk I/O error")
LOCKED_DATABASE = Fault("locked databases", _lock_database, _REFUSED + "database is locked")
CROWD = Fault("idle and slow connections", _crowd)
STUCK_STEPS = Fault("steps that never return", _hang_steps)
