"""A ``wkflow-runner`` process that can be ended and started again on its port and files."""

from __future__ import annotations

import os
import select
import shutil
import signal
import socket
import subprocess
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path

from soak.records import PATIENCE_S, Stopped
from wkflow_runner import Archive

ROOT = Path(__file__).resolve().parents[1]
TOKENS = {"WKFLOW_TOKEN": "caller", "WKFLOW_ADMIN_TOKEN": "admin"}


def environment() -> dict[str, str]:
    """Ours, without the user's own server and tokens."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("WKFLOW_")}
    return kept | TOKENS


class Process:
    def __init__(self, command: str, folder: Path, arguments: Sequence[str]) -> None:
        self.start_up_s = 0.0
        self.folder = folder
        self.arguments = [*arguments, "--quiet"]
        """The first is the class ``orders``."""
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None
        # Bound but never listening: no stranger gets the port while the runner is dead.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port: int = self._reservation.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def launch(self) -> None:
        """Start it, without waiting for it to answer."""
        program = Path(sysconfig.get_path("scripts"), "wkflow-runner")
        env = environment()
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), env.get("PYTHONPATH")]))
        with (self.folder / f"{self._command}.log").open("ab") as log:
            self._process = subprocess.Popen(
                [program, self._command, *self.arguments, "--port", str(self.port)],
                cwd=self.folder,
                env=env,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def start(self) -> None:
        began = time.monotonic()
        self.launch()
        assert self._process and self._process.stdout
        output = self._process.stdout
        if not (select.select([output], [], [], PATIENCE_S)[0] and output.readline()):
            raise Stopped(f"`{self._command}` did not start")
        self.start_up_s = time.monotonic() - began

    def kill(self) -> None:
        self._end(signal.SIGKILL, -signal.SIGKILL)

    def stop(self) -> None:
        self._end(signal.SIGTERM, 0)

    def send(self, number: int) -> None:
        assert self._process
        self._process.send_signal(number)

    def close(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.kill()
            self._process.communicate()
        self._reservation.close()

    def _end(self, number: signal.Signals, expected: int) -> None:
        assert self._process
        self._process.send_signal(number)
        try:
            self._process.communicate(timeout=PATIENCE_S)
        except subprocess.TimeoutExpired:
            raise Stopped(f"`{self._command}` did not end after {number.name}") from None
        if self._process.returncode != expected:
            raise Stopped(f"`{self._command}` ended with status {self._process.returncode}")


class RunnerProcess(Process):
    def __init__(self, folder: Path, arguments: Sequence[str]) -> None:
        self.db = folder / "runner.db"
        self.ledger = folder / "ledger.db"
        super().__init__("serve", folder, [*arguments, f"--db={self.db}"])

    def remains(self) -> Archive:
        """A copy of a dead runner's database. Recovering the original is the next runner's job.

        Of a component's actors it has those that were awake, which are those with a log.
        """
        copy = self.folder / "remains"
        shutil.rmtree(copy, ignore_errors=True)
        for log in self.folder.glob(f"{self.db.name}*/*.db-wal"):
            _copy_database(log.with_suffix(".db"), copy / log.parent.name)
        _copy_database(self.db, copy)
        return Archive(copy / self.db.name)


def _copy_database(db: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (db, Path(f"{db}-wal")):
        if path.exists():
            shutil.copy(path, folder)
